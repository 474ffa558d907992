#include "fa_doctor/diagnose/scope.hpp"

namespace fa_doctor::diagnose {

Strings Scope::asked_for() const {
    auto packages = named;
    for (const auto& name : required) add_once(packages, name);
    return packages;
}

std::vector<const knowledge::PackageSpec*> Scope::specs(const Knowledge& knowledge) const {
    if (named.empty() && !leaves_out_default) return {&knowledge.packages.default_package()};
    std::vector<const knowledge::PackageSpec*> found;
    for (const auto& name : named) {
        if (const auto* spec = knowledge.packages.find(name)) found.push_back(spec);
    }
    return found;
}

const knowledge::PackageSpec* Scope::wheel_package(const Knowledge& knowledge) const {
    const knowledge::PackageSpec* chosen = nullptr;
    for (const auto* spec : specs(knowledge)) {
        if (spec->has_wheels() && (chosen == nullptr || spec->is_default)) chosen = spec;
    }
    return chosen;
}

bool Scope::cares_about(const std::string& package, const Knowledge& knowledge) const {
    const auto imports_it = [&](const knowledge::PackageSpec* spec) { return has(spec->imports, package); };
    return named.empty() || !knowledge.packages.is_always_checked(package) ||
           std::ranges::any_of(specs(knowledge), &knowledge::PackageSpec::always_checked) ||
           std::ranges::any_of(specs(knowledge), imports_it);
}

}  // namespace fa_doctor::diagnose
