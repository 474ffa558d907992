#include "fa_doctor/model/needs.hpp"

#include <deque>
#include <set>

namespace fa_doctor {
namespace {

Strings reach(Strings found, const std::vector<Limit>& limits, std::string Limit::* from, std::string Limit::* to) {
    std::multimap<std::string_view, const std::string*> links;
    for (const auto& limit : limits) {
        if (limit.is_required) links.emplace(limit.*from, &(limit.*to));
    }
    const auto given = static_cast<ptrdiff_t>(found.size());
    for (size_t next = 0; next < found.size(); ++next) {
        const auto [first, last] = links.equal_range(found[next]);
        for (auto link = first; link != last; ++link) add_once(found, *link->second);
    }
    return {found.begin() + given, found.end()};
}

}  // namespace

std::vector<Limit> needs_among(const std::vector<const Metadata*>& packages, const MarkerValues& markers) {
    std::vector<Limit> limits;
    std::map<std::pair<std::string, std::string>, size_t> places;
    std::set<std::pair<std::string, std::string>> followed;
    std::deque<std::pair<const Metadata*, std::string>> pending;
    for (const auto* package : packages) pending.emplace_back(package, "");
    for (; !pending.empty(); pending.pop_front()) {
        const auto& [asker, extras] = pending.front();
        for (const auto& need : asker->needs(markers, extras)) {
            const auto asked =
                need.extras.empty() ? packages.end() : std::ranges::find(packages, need.name, &Metadata::name);
            if (asked != packages.end() && followed.emplace(need.name, need.extras).second) {
                pending.emplace_back(*asked, need.extras);
            }
            if (need.name == asker->name) continue;
            const auto [place, is_new] = places.try_emplace({asker->name, need.name}, limits.size());
            if (is_new) limits.push_back({.package = need.name, .set_by = asker->name, .is_required = true});
            auto& limit = limits[place->second];
            // PyPI's torch has no label in its version, and fits a pin that names the same build.
            limit.range = limit.range & (need.name == "torch" ? need.specifier.without_local_labels() : need.specifier);
            if (limit.extras.empty()) limit.extras = need.extras;
            if (limit.url.empty()) limit.url = need.url;
        }
    }
    return limits;
}

Strings needs_below(const std::string& package, const std::vector<Limit>& limits) {
    return reach({package}, limits, &Limit::set_by, &Limit::package);
}

Strings users_of(const Strings& packages, const std::vector<Limit>& limits) {
    return reach(packages, limits, &Limit::package, &Limit::set_by);
}

std::vector<Limit> limits_on(const std::string& package, const std::vector<Limit>& limits) {
    std::vector<Limit> found;
    std::ranges::copy_if(limits, std::back_inserter(found), [&](const Limit& each) { return each.package == package; });
    return found;
}

Specifier common_range(const std::vector<Limit>& limits) {
    Specifier range;
    for (const auto& limit : limits) range = range & limit.range;
    return range;
}

std::optional<std::pair<Limit, Limit>> find_clash(const std::vector<Limit>& limits) {
    for (auto first = limits.begin(); first != limits.end(); ++first) {
        for (auto second = first + 1; second != limits.end(); ++second) {
            if (!first->range.overlaps(second->range)) return std::pair(*first, *second);
        }
    }
    return std::nullopt;
}

}  // namespace fa_doctor
