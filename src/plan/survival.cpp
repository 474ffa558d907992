#include "fa_doctor/plan/survival.hpp"

#include "fa_doctor/match/comparison.hpp"
#include "fa_doctor/match/dependencies.hpp"

namespace fa_doctor::plan {
namespace {

/// A package without a spec may load any of its libraries, in ways that cannot be seen.
std::vector<LibraryReport> libraries_in_use(const std::string& name, const Environment& environment,
                                            const Catalog& catalog) {
    const auto& engine = environment.transformer_engine;
    if (name == "transformer-engine-torch" && engine && engine->torch_extension) return {*engine->torch_extension};
    const auto* package = environment.package(name);
    // One that brings a build for each torch or CUDA is judged by its pins.
    if (package == nullptr || std::ranges::any_of(package->libraries, &LibraryReport::is_unused_variant)) return {};
    const bool has_spec = catalog.packages.find(name) != nullptr;
    auto libraries = package->libraries;
    std::erase_if(libraries,
                  [&](const LibraryReport& each) { return !each.required && (has_spec || !each.needs.links_torch); });
    return libraries;
}

bool would_load(const LibraryReport& library, const Environment& environment, const Environment& planned,
                const Catalog& catalog) {
    const auto fit = match::compare(match::compatibility_of(library.needs), planned);
    if (fit.cuda == false || (library.needs.links_torch && fit.abi == false)) return false;
    if (!library.needs.links_torch) return true;
    const auto series = planned.torch->version.series();
    const bool loads_now = environment.torch && !library.is_broken() && library.complete;
    if (loads_now) {
        const auto present = environment.torch->version.series();
        if (series == present || (library.needs.stable_abi && series > present)) return true;
    }
    if (!library.torch_releases) return false;
    const auto newest_known = catalog.symbols.releases().back().series();
    // One that loads now was built for this torch, however many others have the same symbols.
    return (!loads_now || library.needs.stable_abi) &&
           has(*library.torch_releases, library.needs.stable_abi ? std::min(series, newest_known) : series);
}

}  // namespace

Strings tied_to_torch(const Environment& environment, const Catalog& catalog) {
    Strings tied;
    for (const auto& [name, package] : environment.packages) {
        const auto links_torch = [](const LibraryReport& library) { return library.needs.links_torch; };
        if (std::ranges::any_of(package.libraries, links_torch)) tied.push_back(name);
    }
    for (const auto& dependency : environment.dependencies) {
        if (dependency.package == "torch" || dependency.package == "triton") add_once(tied, dependency.required_by);
    }
    for (const auto& [name, version] : environment.installed.value_or(std::map<std::string, std::string>())) {
        if (const auto* spec = catalog.packages.find(name); spec != nullptr && spec->has_wheels()) add_once(tied, name);
    }
    std::erase_if(tied, [&](const std::string& name) {
        return environment.is_torch_or_its_dependency(name) || name == "triton";
    });
    return tied;
}

bool would_work_beside(const std::string& package, const Environment& environment, const Environment& planned,
                       const Catalog& catalog) {
    bool is_pinned = false;
    for (const auto& dependency : environment.dependencies) {
        if (dependency.required_by != package) continue;
        if (dependency.package == "torch" && !dependency.accepts(planned.torch->pinned_as())) return false;
        is_pinned = is_pinned || (dependency.package == "torch" && dependency.range.pinned_series());
        const auto triton = dependency.package == "triton" ? match::triton_of_torch(planned, catalog) : std::nullopt;
        if (triton && !dependency.accepts(*triton)) return false;
    }
    const auto* examined = environment.package(package);
    const auto* spec = catalog.packages.find(package);
    if (examined == nullptr && spec != nullptr && !spec->required_libraries.empty() && !is_pinned) {
        return environment.torch && environment.torch->version.series() == planned.torch->version.series();
    }
    if (examined != nullptr) {
        const auto fit = match::compare(match::compatibility_of(package, *examined, catalog), planned);
        if (fit.torch == false || fit.cuda == false || fit.is_for_other_torch) return false;
        is_pinned = is_pinned || BuildLabel::parse(examined->build_label).torch == planned.torch->version.series();
    }
    auto libraries = libraries_in_use(package, environment, catalog);
    return std::ranges::all_of(libraries, [&](LibraryReport& library) {
        // Where it says which torch it is for, only its CUDA and its ABI are left to compare.
        if (is_pinned) {
            library.torch_releases = {planned.torch->version.series()};
            library.complete = false;
        }
        return would_load(library, environment, planned, catalog);
    });
}

}  // namespace fa_doctor::plan
