#include "fa_doctor/diagnose/scope.hpp"

namespace fa_doctor::diagnose {

Strings Scope::asked_for() const {
    auto packages = named;
    for (const auto& name : required) add_once(packages, name);
    return packages;
}

std::vector<const catalog::PackageSpec*> Scope::specs(const Catalog& catalog) const {
    if (named.empty() && !leaves_out_default) return {&catalog.packages.default_package()};
    std::vector<const catalog::PackageSpec*> found;
    for (const auto& name : named) {
        if (const auto* spec = catalog.packages.find(name)) found.push_back(spec);
    }
    return found;
}

const catalog::PackageSpec* Scope::wheel_package(const Catalog& catalog) const {
    const catalog::PackageSpec* chosen = nullptr;
    for (const auto* spec : specs(catalog)) {
        if (spec->has_wheels() && (chosen == nullptr || spec->is_default)) chosen = spec;
    }
    return chosen;
}

bool Scope::cares_about(const std::string& package, const Catalog& catalog) const {
    const auto imports_it = [&](const catalog::PackageSpec* spec) { return has(spec->imports, package); };
    return named.empty() || !catalog.packages.is_always_checked(package) ||
           std::ranges::any_of(specs(catalog), &catalog::PackageSpec::always_checked) ||
           std::ranges::any_of(specs(catalog), imports_it);
}

}  // namespace fa_doctor::diagnose
