#include "fa_doctor/match/ranking.hpp"

#include <cstdlib>
#include <tuple>
#include <utility>

#include "fa_doctor/util/url.hpp"

namespace fa_doctor::match {
namespace {

/// 2 for the package's makers and for a source that the user added, 1 for a builder whose recipe is open, else 0.
int standing_of(const Release& release, const Catalog& catalog) {
    if (!release.is_community()) return 2;
    return catalog.publishers.find_by_name(release.known_as)->has_open_recipe ? 1 : 0;
}

/// The wheel format orders build tags by their leading number, then by the rest. Having none comes first.
std::pair<std::optional<uint64_t>, std::string> build_order(std::string_view build_tag) {
    const auto number = text::number<uint64_t>(text::take_while(build_tag, text::is_digit));
    return {number, std::string(build_tag)};
}

/// Greater is better.
auto merit(const Candidate& candidate, const Torch& torch, const Catalog& catalog) {
    const auto& wheel = candidate.wheel;
    const auto& release = *wheel.release;
    const auto& label = wheel.name.label;
    const auto& profile = candidate.profile;
    const int cuda_gap = profile.cuda && torch.cuda ? profile.cuda->minor - torch.cuda->minor : 0;
    const int torch_gap = label.torch ? label.torch->minor - torch.version.series().minor : 0;
    const bool same_patch = !label.torch_patch || std::cmp_equal(*label.torch_patch, torch.version.part(2));
    // Of two labels for one binary, the truthful one.
    const bool labelled_right = !label.cxx11_abi || label.cxx11_abi == value_of(profile.needs.cxx11_abi);
    const auto address = wheel.url();
    const auto trust = std::tuple(!candidate.is_last_resort(), candidate.doubts.empty(),
                                  !wheel.name.version.is_prerelease(), standing_of(release, catalog));
    const auto nearness = std::tuple(profile.needs.cuda_major.has_value(), -std::abs(torch_gap), same_patch,
                                     -std::abs(cuda_gap), cuda_gap <= 0);
    const auto place = std::tuple(address.starts_with("file:"), !release.official, release.folder.empty());
    return std::tuple(trust, wheel.name.version.public_version(), nearness, place,
                      text::contains(wheel.name.platform_tag, "manylinux"), label.revision, Version::parse(release.tag),
                      build_order(wheel.name.build_tag), labelled_right, address, wheel.name.filename());
}

/// How many releases lie between torch and the one that a wheel is for, and whether its CUDA is another.
std::pair<int, bool> distance_of(const Candidate& candidate, const Torch& torch) {
    if (candidate.rejection != Rejection::torch) return {0, false};
    const auto& needs = candidate.profile.needs;
    return {releases_between(needs.built_for().value_or(Series()), torch.version.series()),
            torch.cuda && needs.cuda_major && needs.cuda_major->value != torch.cuda->major};
}

/// Verdicts are large, so pointers to them are sorted and each is moved once.
void sort_nearest_first(std::vector<Candidate>& candidates, const Torch& torch) {
    std::vector<std::pair<std::pair<int, bool>, Candidate*>> order;
    for (auto& candidate : candidates) order.emplace_back(distance_of(candidate, torch), &candidate);
    std::ranges::stable_sort(order, [](const auto& left, const auto& right) {
        if (left.second->rejection != right.second->rejection) return left.second->rejection > right.second->rejection;
        if (left.first != right.first) return left.first < right.first;
        return left.second->wheel.name.version.compare_public(right.second->wheel.name.version) > 0;
    });
    std::vector<Candidate> sorted;
    sorted.reserve(candidates.size());
    for (const auto& entry : order) sorted.push_back(std::move(*entry.second));
    candidates = std::move(sorted);
}

Candidate judge_for_all(const Wheel& wheel, const std::vector<Environment>& nodes, const Query& query,
                        const Catalog& catalog) {
    std::optional<Candidate> combined;
    for (const auto& node : nodes) {
        auto candidate = judge(wheel, node, query, catalog);
        if (!candidate.fits()) {
            if (nodes.size() > 1) candidate.reason += " (on " + node.node + ")";
            return candidate;
        }
        if (!combined) {
            combined = std::move(candidate);
            continue;
        }
        for (const auto& doubt : candidate.doubts) add_once(combined->doubts, doubt);
        if (combined->known_failure.empty()) combined->known_failure = candidate.known_failure;
        if (combined->broken_dependencies.empty()) combined->broken_dependencies = candidate.broken_dependencies;
    }
    return std::move(combined).value();
}

std::optional<Candidate> newest_community_build(const std::vector<Candidate>& fitting) {
    const Candidate* newest = nullptr;
    for (const auto& candidate : fitting) {
        const auto& to_beat = (newest != nullptr ? *newest : fitting.front()).wheel.name.version;
        const bool sound = candidate.doubts.empty() && candidate.broken_dependencies.empty();
        if (sound && candidate.wheel.release->is_community() &&
            candidate.wheel.name.version.compare_public(to_beat) > 0) {
            newest = &candidate;
        }
    }
    return newest != nullptr ? std::optional(*newest) : std::nullopt;
}

/// The index that was last asked lacks the unlisted wheels, so they stay only where they give a surer answer.
void drop_needless_unlisted(Ranking& ranking) {
    const auto is_unlisted = [](const Candidate& candidate) { return candidate.wheel.is_unlisted; };
    const auto listed = std::ranges::find_if_not(ranking.fitting, is_unlisted);
    if (listed == ranking.fitting.end() || listed->doubts.size() > ranking.fitting.front().doubts.size()) return;
    std::erase_if(ranking.fitting, is_unlisted);
    std::erase_if(ranking.rejected, is_unlisted);
}

}  // namespace

bool can_match(const Environment& environment, const std::string& package, const Catalog& catalog) {
    if (!environment.python || !environment.torch) return false;
    const auto& torch = *environment.torch;
    const auto* spec = catalog.packages.find(package);
    return torch.cuda || (torch.cuda.is_absent() && (spec == nullptr || !spec->needs_cuda));
}

int releases_between(Series one, Series other) {
    return std::abs((one.major - other.major) * 100 + one.minor - other.minor);
}

Ranking rank(const std::vector<Wheel>& wheels, const std::vector<Environment>& nodes, const Query& query,
             const Catalog& catalog) {
    Ranking ranking;
    ranking.rejected.reserve(wheels.size());
    const auto& torch = *nodes.front().torch;
    std::vector<std::pair<decltype(merit(std::declval<Candidate>(), torch, catalog)), Candidate>> scored;
    for (const auto& wheel : wheels) {
        if (!is_candidate(wheel, nodes.front(), query, catalog)) continue;
        auto candidate = judge_for_all(wheel, nodes, query, catalog);
        if (candidate.fits()) {
            auto score = merit(candidate, torch, catalog);
            scored.emplace_back(std::move(score), std::move(candidate));
        } else {
            ranking.rejected.push_back(std::move(candidate));
        }
    }
    std::sort(scored.begin(), scored.end(),
              [](const auto& left, const auto& right) { return left.first > right.first; });
    for (auto& each : scored) ranking.fitting.push_back(std::move(each.second));
    drop_needless_unlisted(ranking);

    auto& fitting = ranking.fitting;
    const auto keeps_limits = [](const Candidate& candidate) { return candidate.broken_dependencies.empty(); };
    if (std::any_of(fitting.begin(), fitting.end(), keeps_limits) && !keeps_limits(fitting.front())) {
        ranking.held_back = fitting.front();
    }
    std::stable_partition(fitting.begin(), fitting.end(), keeps_limits);
    ranking.newer_community_build = newest_community_build(fitting);
    sort_nearest_first(ranking.rejected, torch);
    return ranking;
}

}  // namespace fa_doctor::match
