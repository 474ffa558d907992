#include "fa_doctor/model/history.hpp"

#include <fmt/core.h>

namespace fa_doctor {

bool RecordedPackage::is_same_as(const RecordedPackage& other) const {
    return version == other.version && contents == other.contents && source == other.source &&
           is_editable == other.is_editable && (source == LockedPackage::Source::index || url == other.url);
}

std::string RecordedChange::str() const {
    if (!from || !to) return fmt::format("{} {} {}", to ? "added" : "removed", package(), (to ? to : from)->version);
    if (from->is_same_as(*to))
        return fmt::format("{} {} {} your edits", package(), to->version, to->edits.empty() ? "lost" : "got");
    return fmt::format("{} {} -> {}", package(), from->version,
                       to->version == from->version ? "another build" : to->version);
}

RecordedChanges changes_between(const RecordedPackages& from, const RecordedPackages& to) {
    RecordedChanges changes;
    for (const auto& [name, package] : from) {
        const auto later = to.find(name);
        if (later == to.end()) {
            changes.push_back({.from = package});
        } else if (!package.is_same_as(later->second)) {
            changes.push_back({.from = package, .to = later->second});
        }
    }
    for (const auto& [name, package] : to) {
        if (!from.contains(name)) changes.push_back({.to = package});
    }
    // Reports show only the first few.
    std::ranges::stable_sort(changes, {}, [](const RecordedChange& each) {
        return std::pair(each.package() != "torch", !each.from || !each.to);
    });
    return changes;
}

bool differs_only_in_edits(const std::string& name, const RecordedPackages& one, const RecordedPackages& other) {
    return one.contains(name) && other.contains(name) && one.at(name).is_same_as(other.at(name)) &&
           one.at(name).edits != other.at(name).edits;
}

RecordedPackages History::state_before(size_t number) const {
    auto state = latest;
    for (size_t at = entries.size(); at >= number; --at) {
        for (const auto& change : entries[at - 1].changes) {
            state.erase(change.package());
            if (change.from) state[change.package()] = *change.from;
        }
    }
    return state;
}

bool History::failed_before(size_t number) const {
    return entries[number - 1].failed_before || (number > 1 && entries[number - 2].imports_passed == false);
}

size_t History::last_change() const {
    size_t number = entries.size();
    while (number > 0 && entries[number - 1].changes.empty()) --number;
    return number;
}

size_t History::last_working(const Strings& packages) const {
    size_t any = 0;
    for (size_t number = entries.size(); number > 0; --number) {
        const auto& entry = entries[number - 1];
        if (entry.imports_passed != true) continue;
        if (std::ranges::find_first_of(entry.imported, packages) != entry.imported.end()) return number;
        any = std::max(any, number);
    }
    return any;
}

}  // namespace fa_doctor
