#include "fa_doctor/model/needs.hpp"

#include <deque>
#include <set>

namespace fa_doctor {
namespace {

Strings reach(Strings found, const std::vector<Dependency>& dependencies, std::string Dependency::* from,
              std::string Dependency::* to) {
    std::multimap<std::string_view, const std::string*> links;
    for (const auto& dependency : dependencies) {
        if (dependency.is_required) links.emplace(dependency.*from, &(dependency.*to));
    }
    const auto given = static_cast<ptrdiff_t>(found.size());
    for (size_t next = 0; next < found.size(); ++next) {
        const auto [first, last] = links.equal_range(found[next]);
        for (auto link = first; link != last; ++link) add_once(found, *link->second);
    }
    return {found.begin() + given, found.end()};
}

}  // namespace

std::vector<Dependency> dependencies_among(const std::vector<const Metadata*>& packages, const MarkerValues& markers) {
    std::vector<Dependency> dependencies;
    std::map<std::pair<std::string, std::string>, size_t> places;
    std::set<std::pair<std::string, std::string>> followed;
    std::deque<std::pair<const Metadata*, std::string>> pending;
    for (const auto* package : packages) pending.emplace_back(package, "");
    for (; !pending.empty(); pending.pop_front()) {
        const auto& [dependent, extras] = pending.front();
        for (const auto& need : dependent->needs(markers, extras)) {
            const auto asked =
                need.extras.empty() ? packages.end() : std::ranges::find(packages, need.name, &Metadata::name);
            if (asked != packages.end() && followed.emplace(need.name, need.extras).second) {
                pending.emplace_back(*asked, need.extras);
            }
            if (need.name == dependent->name) continue;
            const auto [place, is_new] = places.try_emplace({dependent->name, need.name}, dependencies.size());
            if (is_new)
                dependencies.push_back({.package = need.name, .required_by = dependent->name, .is_required = true});
            auto& dependency = dependencies[place->second];
            // PyPI's torch has no label in its version, and fits a pin that names the same build.
            dependency.range =
                dependency.range & (need.name == "torch" ? need.specifier.without_local_labels() : need.specifier);
            if (dependency.extras.empty()) dependency.extras = need.extras;
            if (dependency.url.empty()) dependency.url = need.url;
        }
    }
    return dependencies;
}

Strings dependencies_below(const std::string& package, const std::vector<Dependency>& dependencies) {
    return reach({package}, dependencies, &Dependency::required_by, &Dependency::package);
}

Strings dependents_of(const Strings& packages, const std::vector<Dependency>& dependencies) {
    return reach(packages, dependencies, &Dependency::package, &Dependency::required_by);
}

std::vector<Dependency> dependencies_on(const std::string& package, const std::vector<Dependency>& dependencies) {
    std::vector<Dependency> found;
    std::ranges::copy_if(dependencies, std::back_inserter(found),
                         [&](const Dependency& each) { return each.package == package; });
    return found;
}

bool is_needed(const std::string& package, const std::vector<Dependency>& dependencies) {
    return std::ranges::count(dependencies, package, &Dependency::package) > 0;
}

bool is_nvidias(const std::string& package) { return package.starts_with("nvidia-") || package.starts_with("cuda-"); }

bool holds_gpu_libraries(const std::string& package) {
    return is_nvidias(package) || text::contains(package, "triton");
}

Specifier common_range(const std::vector<Dependency>& dependencies) {
    Specifier range;
    for (const auto& dependency : dependencies) range = range & dependency.range;
    return range;
}

std::optional<std::pair<Dependency, Dependency>> find_conflict(const std::vector<Dependency>& dependencies) {
    for (auto first = dependencies.begin(); first != dependencies.end(); ++first) {
        for (auto second = first + 1; second != dependencies.end(); ++second) {
            if (!first->range.overlaps(second->range)) return std::pair(*first, *second);
        }
    }
    return std::nullopt;
}

}  // namespace fa_doctor
