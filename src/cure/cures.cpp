#include "fa_doctor/cure/cures.hpp"

#include <fmt/core.h>

#include <ranges>

#include "fa_doctor/cure/providers.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::cure {
namespace {

using Line = std::vector<const index::ProjectRelease*>;

constexpr size_t most_callers = 3;
constexpr size_t most_mentioned = 2;

std::string months_after(const std::string& day, int months) {
    months += text::number(day.substr(0, 4)).value_or(0) * 12 + text::number(day.substr(5, 2)).value_or(1) - 1;
    return fmt::format("{}-{:02}{}", months / 12, months % 12 + 1, day.substr(7));
}

/// The place in `line` of the release, or of the last of its series.
std::optional<size_t> place_in(const Line& line, const index::ProjectRelease* release) {
    if (release == nullptr) return std::nullopt;
    auto found = std::ranges::find(line, release);
    if (found == line.end())
        found =
            std::ranges::find(line, release->version.series(), [](const auto* each) { return each->version.series(); });
    return found == line.end() ? std::nullopt : std::optional<size_t>(found - line.begin());
}

}  // namespace

Cures::Cures(ImportTrial failed, const Installed& installed, SearchLimits limits, ReleaseReader& reader,
             const Catalog& catalog)
    : failed_(std::move(failed)),
      installed_(installed),
      limits_(std::move(limits)),
      reader_(reader),
      catalog_(catalog) {
    if (!explain::is_curable(failed_, installed_.environment, catalog_)) {
        ways_.emplace_back([this] { find_release_that_accepts(); });
        if (!failure_.hints_at_skew()) return;
        ways_.emplace_back([this] { close_gaps_in_time(); });
        if (!failure_.is_unforeseen) return;
        // The package has a fault that a later release mends, or the call was written for an earlier one.
        ways_.emplace_back([this] { move_to_year_after(failure_.owner, failure_.owner); });
        ways_.emplace_back([this] { move_to_newest(failure_.owner); });
        if (failure_.callers.empty()) ways_.emplace_back([this] { go_back_in_time(); });
        return;
    }
    if (!failure_.culprit.empty()) ways_.emplace_back([this] { meet_pins(failure_.culprit); });
    if (failure_.missing)
        ways_.emplace_back(
            [this] { failure_.owner.empty() ? add_provider() : find_release_with_name(failure_.owner); });
    ways_.emplace_back([this] {
        for (const auto& requirement : explain::stated_requirements(failed_, installed_.environment, catalog_))
            offer_range(requirement, "the error calls for " + requirement.str());
    });
    if (limits_.needs_evidence) return;
    ways_.emplace_back([this] { find_release_that_accepts(); });
    ways_.emplace_back([this] { take_versions_in_message(); });
    if (const auto old = explain::stated_upgrade(failed_, installed_.environment, catalog_); !old.empty()) {
        ways_.emplace_back([this, old] { move_to_year_after(old, old); });
        ways_.emplace_back([this, old] { move_to_newest(old); });
    }
    plan_search_by_date();
}

void Cures::plan_search_by_date() {
    // Each pair is a package, and one that it uses.
    std::vector<std::pair<std::string, std::string>> pairs;
    const auto& owner = failure_.owner;
    const auto raiser = failure_.missing ? failure_.caller() : owner;
    for (const auto& other : failure_.missing ? Strings() : failure_.mentioned) {
        if (pairs.size() < most_mentioned && !has(failure_.callers, other)) pairs.emplace_back(owner, other);
    }
    auto used = owner;
    for (const auto& caller : failure_.missing&& raiser.empty() ? Strings() : failure_.callers) {
        if (!used.empty() && pairs.size() < most_mentioned + most_callers) pairs.emplace_back(caller, used);
        used = caller;
    }
    for (const auto& pair : pairs) {
        ways_.emplace_back([this, pair] { move_to_day_of(pair.second, pair.first, false); });
        if (failure_.missing && pair.first == raiser)
            ways_.emplace_back([this, pair] { find_release_without_name(pair.first, pair.second); });
        ways_.emplace_back([this, pair] { move_to_day_of(pair.first, pair.second, true); });
        ways_.emplace_back([this, pair] { move_to_newest(pair.first); });
    }
    ways_.emplace_back([this, raiser] { move_to_newest(raiser); });
    ways_.emplace_back([this] { move_to_newest(failure_.owner); });
    if (failure_.missing && raiser.empty()) ways_.emplace_back([this] { go_back_in_time(); });
    if (failure_.missing) return;
    ways_.emplace_back([this] { move_to_day_of(failure_.owner, "torch", true); });
    ways_.emplace_back([this] { move_dependencies_to_day_of(failure_.owner); });
    if (!failure_.callers.empty()) ways_.emplace_back([this] { move_dependencies_to_day_of(failure_.callers.back()); });
}

std::optional<Cure> Cures::next() {
    for (; ready_.empty() && !ways_.empty(); ways_.pop_front()) ways_.front()();
    auto& queue = ready_.empty() ? last_resorts_ : ready_;
    if (queue.empty()) return std::nullopt;
    auto cure = std::move(queue.front());
    queue.pop_front();
    return cure;
}

/// torch stays, and with it what it pins, and what pins it.
bool Cures::can_move(const std::string& package) const {
    const auto ties_it = [&](const Dependency& need) {
        return need.range.exact_version() && installed_.environment.is_met(need) &&
               ((need.required_by == "torch" && need.package == package) ||
                (need.required_by == package && need.package == "torch"));
    };
    return !package.empty() && package != "torch" && limits_.may_move(package) &&
           std::ranges::none_of(installed_.needs, ties_it);
}

/// Returns whether the release keeps every pin.
bool Cures::offer(const std::string& package, const Release& release, std::string why) {
    const auto& version = release.version;
    const auto present = installed_.environment.installed_version(package);
    const auto loses_gain = [&](const Move& each) {
        return each.requirement.name == package && !each.bound.contains(version);
    };
    if (std::ranges::any_of(limits_.earlier, loses_gain)) return false;
    Cure cure{{.requirement = {.name = package, .specifier = Specifier("==" + version.str())},
               .why = std::move(why),
               .bound = Specifier((present && version > *present ? ">=" : "<=") + version.str())}};
    for (const auto& need : dependencies_on(package, installed_.needs)) {
        const auto& dependent = need.required_by;
        if (need.accepts(version) ||
            std::ranges::count(cure, dependent, [](const Move& each) { return each.requirement.name; }) > 0)
            continue;
        if (!can_move(dependent) || !installed_.environment.installed_version(dependent)) return false;
        const auto other = "!=" + installed_.environment.installed_version(dependent)->public_version().str();
        cure.push_back({.requirement = {.name = dependent, .specifier = Specifier(other)},
                        .why = fmt::format("{} does not take {} {}", label(dependent), package, version.str())});
    }
    const bool lacks_name =
        package == failure_.owner && failure_.missing && reader_.has_name(release, *failure_.missing) == false;
    (cure.size() == 1 && !lacks_name ? ready_ : last_resorts_).push_back(cure);
    return cure.size() == 1;
}

/// Where a pin rules the release out, also offers the one that comes nearest to it.
void Cures::offer_towards(const std::string& package, const Release* release, const std::string& why) {
    const auto own = timeline(package);
    const auto present = installed_.environment.installed_version(package);
    if (release == nullptr || release == own.present || !present || offer(package, *release, why)) return;
    const auto range = common_range(dependencies_on(package, installed_.needs));
    const bool goes_up = release->version > *present;
    const Release* nearest = nullptr;
    for (const auto* each : goes_up ? own.newer : own.older) {
        if (range.contains(each->version) && (each->version < release->version) == goes_up) nearest = each;
    }
    if (nearest != nullptr && nearest != release)
        offer(package, *nearest, fmt::format("other packages' pins rule out {}, {}", release->version.str(), why));
}

/// The nearest release in the range; for a package that is absent, the resolver's choice.
void Cures::offer_range(const Requirement& requirement, const std::string& why) {
    const auto& [name, range] = std::tie(requirement.name, requirement.specifier);
    const auto present = installed_.environment.installed_version(name);
    if (!can_move(name) || (present && range.contains(*present))) return;
    if (!present) return ready_.push_back({{.requirement = requirement, .why = why}});
    const auto own = timeline(name);
    const auto pinned = common_range(dependencies_on(name, installed_.needs));
    for (const auto& wanted : {range & pinned, range}) {
        for (const auto* line : {&own.newer, &own.older}) {
            const auto found =
                std::ranges::find_if(*line, [&](const Release* each) { return wanted.contains(each->version); });
            if (found != line->end()) return void(offer(name, **found, why));
        }
    }
}

void Cures::meet_pins(const std::string& package) {
    auto unmet = dependencies_on(package, installed_.needs);
    std::erase_if(unmet, [&](const Dependency& each) { return installed_.environment.is_met(each); });
    if (unmet.empty()) return;
    const Requirement wanted{.name = package, .specifier = common_range(unmet)};
    offer_range(wanted, label(unmet.front().required_by) + " needs " + unmet.front().requirement().str());
}

void Cures::find_release_with_name(const std::string& owner) {
    if (!can_move(owner)) return;
    auto missing = *failure_.missing;
    sys::log_info(fmt::format("Looking for {} in the releases of {}", missing.dotted(), owner));
    const auto own = timeline(owner);
    const auto seems_present = [&] {
        return own.present != nullptr && reader_.has_name(*own.present, missing) == true;
    };
    missing.is_still_mentioned = seems_present();
    // Where the installed release seems to have the name in its code too, reading the others tells nothing.
    if (seems_present()) return;
    const auto* then = failure_.caller().empty() ? nullptr : own.newest_on(timeline(failure_.caller()).day());
    const auto search = [&](const Line& line, std::optional<size_t> likely) {
        const auto found =
            find_first(line.size(), likely, [&](size_t at) { return reader_.has_name(*line[at], missing) == true; });
        if (found)
            offer(owner, *line[*found],
                  fmt::format("the {} release with {}", &line == &own.older ? "last" : "nearest", missing.dotted()));
        return found.has_value();
    };
    // The release of the caller's day most likely has the name. With no date, the newest tells the direction.
    const bool is_too_old = then != nullptr && then != own.present && own.present != nullptr
                                ? then->version > own.present->version
                                : !own.newer.empty() && reader_.has_name(*own.newer.back(), missing) == true;
    const auto search_newer = [&] {
        return search(own.newer, place_in(own.newer, then).value_or(own.newer.size() - 1));
    };
    if (is_too_old && search_newer()) return;
    if (!search(own.older, place_in(own.older, then)) && !is_too_old) search_newer();
}

void Cures::find_release_that_accepts() {
    const auto& owner = failure_.owner;
    if (!failure_.refusal || !can_move(owner)) return;
    const auto& refusal = *failure_.refusal;
    const auto own = timeline(owner);
    for (const auto& value : refusal.values) {
        const auto is_in = [&](const Release* release, const std::string& module) {
            return release != nullptr && reader_.module_quotes(*release, module, value) == true;
        };
        auto modules = refusal.modules;
        std::erase_if(modules, std::bind_front(is_in, own.present));
        for (const auto* line : {&own.newer, &own.older}) {
            const auto found = find_first(line->size(), {}, [&](size_t at) {
                return std::ranges::any_of(modules, std::bind_front(is_in, (*line)[at]));
            });
            if (found) offer(owner, *(*line)[*found], "the nearest release that knows " + value);
        }
    }
    if (refusal.tells_of_removal) go_back_in_time();
}

/// The user's code has no date, and the source of a compiled module does not show its names.
void Cures::go_back_in_time() {
    const auto& owner = failure_.owner;
    if (!can_move(owner)) return;
    const auto own = timeline(owner);
    for (const int months : own.day().empty() ? std::vector<int>() : std::vector{3, 12, 24, 36}) {
        const auto* then = own.newest_on(months_after(own.day(), -months));
        if (then != nullptr && (!failure_.missing || reader_.surely_lacks(*then, {*failure_.missing}).empty()))
            offer(owner, *then, fmt::format("the newest {} months before {}", months, label(owner)));
    }
}

/// A message may put any words between a package and the version that it wants.
void Cures::take_versions_in_message() {
    for (const auto word : text::words(failure_.message)) {
        const auto version = Version::parse(text::trim(word, "'\"`.,()"));
        if (!version || !text::contains(version->str(), ".")) continue;
        const Specifier series("==" + version->series().str() + ".*");
        for (const auto& package : failure_.mentioned | std::views::take(most_mentioned))
            offer_range({.name = package, .specifier = series}, "the error speaks of version " + version->str());
    }
}

void Cures::add_provider() {
    const auto provider = find_provider(failure_, installed_, reader_, catalog_);
    if (!provider) return;
    const auto& package = provider->package;
    if (installed_.environment.installed_version(package)) return find_release_with_name(package);
    const auto caller = failure_.caller().empty() ? "your code" : label(failure_.caller());
    Requirement wanted{.name = package};
    // Its newest release may have lost the module, as setuptools has lost pkg_resources.
    const auto line = catalog_.packages.has_wheels(package) ? Line() : timeline(package).older;
    const auto found =
        find_first(line.size(), 0, [&](size_t at) { return reader_.has_name(*line[at], *failure_.missing) != false; });
    if (found > 0U) wanted.specifier = Specifier("<=" + line[*found]->version.str());
    offer_range(wanted, fmt::format("{} imports {}{}{}", caller, failure_.missing->module,
                                    provider->named_by.empty() ? "" : ", and ", provider->named_by));
}

void Cures::find_release_without_name(const std::string& caller, const std::string& owner) {
    // After one such step that only met the next lost name, a date gets further.
    if (!can_move(caller) ||
        std::ranges::count(limits_.earlier, caller, [](const Move& each) { return each.requirement.name; }) > 0)
        return;
    const auto& missing = *failure_.missing;
    const auto own = timeline(caller);
    const auto owners_day = timeline(owner).day();
    const auto does_without = [&](const Release& release) {
        return reader_.file_uses(release, failure_.calling_file, missing) == false;
    };
    if (own.present != nullptr && does_without(*own.present)) return;
    const bool has_dates = !owners_day.empty() && !own.day().empty();
    for (const auto* line : {&own.newer, &own.older}) {
        // A caller that is older than the owner gains nothing by going back.
        if (line == &own.older && has_dates && own.day() < owners_day) continue;
        const auto likely = line == &own.newer ? line->size() - 1 : place_in(*line, own.newest_on(owners_day));
        if (line == &own.newer && (line->empty() || !does_without(*line->back()))) continue;
        const auto found = find_first(line->size(), likely, [&](size_t at) { return does_without(*(*line)[at]); });
        if (found) offer(caller, *(*line)[*found], "the nearest release that does without " + missing.dotted());
    }
}

/// With `may_stay_later`, a package that is newer than `other` first tries a year later, since most serve a
/// dependency for that long.
void Cures::move_to_day_of(const std::string& package, const std::string& other, bool may_stay_later) {
    if (!can_move(package) || !installed_.environment.installed_version(other)) return;
    const auto day = timeline(other).day();
    const auto own = timeline(package);
    if (day.empty() || own.day().empty()) return;
    if (may_stay_later && own.day() > months_after(day, 12)) move_to_year_after(package, other);
    if (const auto* then = own.newest_on(day); then != nullptr || own.older.empty())
        return offer_towards(package, then, fmt::format("the newest when {} came out", label(other)));
    offer_towards(package, own.older.back(),
                  fmt::format("the oldest for this Python; {} is older still", label(other)));
}

/// The failure may well be the user's own, so only a package that is far in time from its caller is moved.
void Cures::close_gaps_in_time() {
    constexpr int months = 6;
    const auto close_gap = [&](const std::string& caller, const std::string& used) {
        const auto day = can_move(used) || can_move(caller) ? timeline(caller).day() : "";
        const auto own_day = day.empty() ? "" : timeline(used).day();
        if (own_day.empty() || std::max(day, own_day) <= months_after(std::min(day, own_day), months)) return;
        move_to_day_of(used, caller, false);
        ways_.emplace_back([this, caller, used] { move_to_day_of(caller, used, false); });
    };
    const auto& callers = failure_.callers;
    for (size_t at = std::min(callers.size(), most_callers); at-- > 0;)
        close_gap(callers[at], at == 0 ? failure_.owner : callers[at - 1]);
    for (const auto& other : failure_.mentioned | std::views::take(most_mentioned)) close_gap(failure_.owner, other);
    // A package's own dependency may have called it back.
    for (const auto& need : installed_.needs) {
        if (need.required_by == failure_.owner && has(callers, need.package)) close_gap(failure_.owner, need.package);
    }
    // What a dependency returned may fail long after its frames are gone.
    move_dependencies_to_day_of(failure_.owner, months);
    if (!callers.empty()) move_dependencies_to_day_of(callers.back(), months);
}

void Cures::move_to_year_after(const std::string& package, const std::string& other) {
    const auto day = can_move(package) ? timeline(other).day() : "";
    if (day.empty()) return;
    offer_towards(package, timeline(package).newest_on(months_after(day, 12)),
                  fmt::format("the newest a year after {} came out", label(other)));
}

void Cures::move_to_newest(const std::string& package) {
    const auto present = installed_.environment.installed_version(package);
    if (!can_move(package) || !present || timeline(package).newer.empty()) return;
    // The resolver knows which of them takes this torch.
    auto range =
        Specifier(">" + present->public_version().str()) & common_range(dependencies_on(package, installed_.needs));
    for (const auto& move : limits_.earlier) {
        if (move.requirement.name == package) range = range & move.bound;
    }
    if (range.is_satisfiable())
        ready_.push_back({{.requirement = {.name = package, .specifier = range},
                           .why = "the newest that fits, since " + label(package) + " fails"}});
}

void Cures::move_dependencies_to_day_of(const std::string& package, int months) {
    const auto day = package.empty() ? "" : timeline(package).day();
    Cure cure;
    for (const auto& need : day.empty() ? std::vector<Dependency>() : installed_.needs) {
        if (need.required_by != package || !need.is_required || !can_move(need.package)) continue;
        const auto own = timeline(need.package);
        const auto* then = own.newest_on(day);
        if (then == nullptr || own.day() <= months_after(day, months) ||
            then->version.series() == own.present->version.series() ||
            !common_range(dependencies_on(need.package, installed_.needs)).contains(then->version))
            continue;
        cure.push_back({.requirement = {.name = need.package, .specifier = Specifier("<=" + then->version.str())},
                        .why = fmt::format("the newest when {} came out", label(package))});
    }
    if (!cure.empty()) last_resorts_.push_back(std::move(cure));
}

}  // namespace fa_doctor::cure
