#include "fa_doctor/match/choice.hpp"

#include <limits>
#include <ranges>
#include <set>

namespace fa_doctor::match {

namespace {

constexpr size_t wheels_read_at_once = 8;
constexpr size_t most_wheels_read = 96;

bool is_local(const Wheel& wheel) {
    return (wheel.listed_url.empty() ? wheel.release->base_url : wheel.listed_url).starts_with("file:");
}

/// The wheels, best first, whose contents could change the choice: they fit by their names, the names say too little
/// or the metadata is cheap to read, and no better wheel is sure.
std::vector<const Candidate*> worth_reading(const Ranking& ranking) {
    const auto& fitting = ranking.fitting;
    const auto is_unread = [](const Wheel& wheel) {
        return !wheel.facts && (!wheel.names_torch() || is_local(wheel) || wheel.release->serves_metadata);
    };
    const auto sure = std::ranges::find_if(
        fitting, [&](const Candidate& each) { return each.doubts.empty() && !is_unread(each.wheel); });
    std::vector<const Candidate*> candidates;
    for (auto each = fitting.begin(); each != fitting.end(); ++each) {
        const auto& version = each->wheel.name.version;
        // Behind the sure wheel, only a newer release whose doubts may go can overtake it.
        const bool is_behind = sure != fitting.end() && each >= sure;
        const bool may_win = !is_behind || (!version.is_prerelease() && !each->doubts.empty() &&
                                            version.compare_public(sure->wheel.name.version) >= 0);
        if (may_win && is_unread(each->wheel)) candidates.push_back(&*each);
    }
    return candidates;
}

/// The user's own wheels for an older torch, whose symbols may show that they use only its stable ABI.
std::vector<const Candidate*> may_be_stable(const Ranking& ranking, const Torch& torch) {
    std::vector<const Candidate*> candidates;
    for (const auto& candidate : ranking.rejected) {
        const auto& wheel = candidate.wheel;
        const auto& name = wheel.name;
        const bool is_likely = is_local(wheel) || may_use_stable_abi(name.abi_tag);
        if (candidate.rejection == Rejection::torch && !wheel.facts && wheel.release->known_as.empty() && is_likely &&
            name.label.torch && *name.label.torch < torch.version.series()) {
            candidates.push_back(&candidate);
        }
    }
    return candidates;
}

/// If so, the makers' other lists need not be fetched: they hold other builds of the same versions, with the same pins.
bool every_pin_refuses_torch(const Ranking& ranking) {
    if (!ranking.fitting.empty() || ranking.rejected.empty()) return false;
    const auto& nearest = ranking.rejected.front();
    return nearest.rejection == Rejection::torch && nearest.wheel.release->official &&
           nearest.profile.needs.torch_range;
}

/// Every wheel for this Python and platform, and of the thousands of others one for each version and torch.
std::vector<Wheel> sample_of(const CandidateProvider& supply, const std::string& package,
                             const Environment& environment) {
    std::set<std::pair<std::string, std::optional<Series>>> seen;
    std::string last;
    return supply.find(package, [&](const WheelOutline& name) {
        if (has_fitting_tags(name, environment)) return true;
        if (name.version_text == last) return false;
        last = name.version_text;
        return seen.insert({std::string(text::before(last, "+")), name.label.torch}).second;
    });
}

/// The wheels for this Python and platform. Of those built for another torch, only the nearest torch's are kept.
std::vector<Wheel> nearest_of(const std::vector<Wheel>& wheels, const Environment& environment, const Query& query,
                              const Catalog& catalog) {
    const auto torch = environment.torch->version.series();
    const auto is_tied_to_its_torch = [&](const Wheel& wheel) {
        return wheel.name.label.torch && !wheel.facts && !wheel.release->known_as.empty() &&
               !could_fit(outline_of(wheel.name), environment);
    };
    std::vector<const Wheel*> installable;
    int least = std::numeric_limits<int>::max();
    for (const auto& wheel : wheels) {
        if (!has_fitting_tags(outline_of(wheel.name), environment)) continue;
        installable.push_back(&wheel);
        if (is_tied_to_its_torch(wheel) && query.requirement.specifier.contains(wheel.name.version))
            least = std::min(least, releases_between(*wheel.name.label.torch, torch));
    }
    const auto crossing = catalog.build_profiles.crossing_to(torch);
    std::vector<Wheel> nearest;
    for (const auto* wheel : installable) {
        const auto& built_for = wheel->name.label.torch;
        const auto is_for_other_torch = [&](const Specifier& range) { return range.contains(Version(*built_for)); };
        if (!is_tied_to_its_torch(*wheel) || releases_between(*built_for, torch) <= least ||
            std::ranges::any_of(crossing, is_for_other_torch))
            nearest.push_back(*wheel);
    }
    return nearest;
}

/// Ranks, reads the wheels that could change the outcome, and ranks again, until there are none.
Ranking rank_with_contents(std::vector<Wheel>& wheels, const CandidateProvider& supply,
                           const std::vector<Environment>& nodes, const Query& query, const Catalog& catalog) {
    for (size_t read = 0;; read += wheels_read_at_once) {
        auto ranking = rank(wheels, nodes, query, catalog);
        auto wanted = ranking.fitting.empty() ? may_be_stable(ranking, *nodes.front().torch) : worth_reading(ranking);
        if (wanted.empty() || !supply.look_inside || read >= most_wheels_read) return ranking;
        wanted.resize(std::min(wanted.size(), wheels_read_at_once));
        std::vector<Wheel*> batch;
        for (auto& wheel : wheels) {
            const auto is_this = [&](const Candidate* each) {
                return each->wheel.release == wheel.release && each->wheel.name.filename() == wheel.name.filename();
            };
            if (std::ranges::any_of(wanted, is_this)) batch.push_back(&wheel);
        }
        supply.look_inside(batch);
    }
}

}  // namespace

std::vector<Wheel> CandidateProvider::all_of(const std::string& package) const { return find(package, any_wheel); }

std::vector<Wheel> CandidateProvider::near(const std::string& package, const Environment& environment) const {
    return find(package, [&](const WheelOutline& name) { return could_fit(name, environment); });
}

std::vector<Candidate> MatchResult::alternatives() const {
    constexpr size_t most = 5;
    std::vector<Candidate> others;
    Strings seen;
    for (const auto& candidate : ranking.fitting) {
        const auto key = candidate.wheel.name.version.public_version().str() + candidate.wheel.release->publisher;
        if (has(seen, key) || seen.size() > most) continue;
        const bool is_chosen = chosen && candidate.wheel.url() == chosen->wheel.url() &&
                               candidate.wheel.name.version == chosen->wheel.name.version;
        if (!seen.empty() && !is_chosen) others.push_back(candidate);
        seen.push_back(key);
    }
    return others;
}

std::string name_for_cuda(const Requirement& requirement, const Environment& environment,
                          const CandidateProvider& supply, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(requirement.name);
    if (spec == nullptr || !environment.python || !environment.has_cuda_torch() || !requirement.url.empty())
        return requirement.name;
    for (const auto& label : spec->cuda_variants | std::views::reverse) {
        auto name = spec->name + "-" + label;
        const auto is_in_range = [&](const Wheel& wheel) { return requirement.specifier.contains(wheel.name.version); };
        if (BuildLabel::parse(label).cuda() <= *environment.torch->cuda &&
            std::ranges::any_of(supply.near(name, environment), is_in_range))
            return name;
    }
    return requirement.name;
}

MatchResult choose(const CandidateProvider& supply, const std::vector<Environment>& nodes, const Query& query,
                   const Catalog& catalog, Listing listing) {
    const auto& package = query.package();
    MatchResult choice{
        .query = query,
        .matchable = std::ranges::all_of(nodes, [&](const auto& node) { return can_match(node, package, catalog); }),
        .from_built_in = supply.includes_built_in};
    const auto& machine = nodes.front();
    const auto rank_these = [&](std::vector<Wheel> wheels) {
        choice.ranking = rank_with_contents(wheels, supply, nodes, query, catalog);
    };
    const auto candidates_among = [&](std::vector<Wheel> wheels) {
        std::erase_if(wheels, [&](const Wheel& wheel) { return !is_candidate(wheel, machine, query, catalog); });
        return wheels;
    };
    if (listing == Listing::all || (listing == Listing::best && !choice.matchable)) {
        choice.listed = candidates_among(supply.all_of(package));
        if (choice.matchable) rank_these(choice.listed);
    } else if (choice.matchable) {
        rank_these(supply.near(package, machine));
        if (listing == Listing::best && choice.ranking.fitting.empty()) {
            choice.listed = candidates_among(sample_of(supply, package, machine));
            auto wheels = nearest_of(choice.listed, machine, query, catalog);
            rank_these(wheels.empty() ? supply.all_of(package) : std::move(wheels));
        }
    }
    if (!choice.ranking.fitting.empty()) choice.chosen = choice.ranking.fitting.front();
    if (choice.matchable && !choice.is_sure() && supply.unasked && !every_pin_refuses_torch(choice.ranking))
        choice.unasked = supply.unasked(query.requirement);
    return choice;
}

}  // namespace fa_doctor::match
