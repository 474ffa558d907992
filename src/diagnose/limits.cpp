#include <fmt/core.h>

#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding outside_range(const Dependency& dependency, const Version& installed, const Catalog& catalog) {
    const auto* rule = catalog.packages.find_limit_rule(dependency.package, dependency.required_by);
    return {.code = rule != nullptr ? rule->code : Code::package_conflict,
            .severity = rule != nullptr && rule->stops_import ? Severity::error : Severity::warning,
            .package = dependency.required_by,
            .summary = fmt::format("{} accepts {}{}, and {} is installed", dependency.required_by, dependency.package,
                                   dependency.range.str(), installed.str()),
            .evidence = rule == nullptr || rule->effect.empty() ? Strings{} : Strings{rule->effect},
            .remedies = {remedy::Pin{.package = dependency.package, .range = dependency.range}}};
}

/// Whether a framework such as transformers will take the package when it is asked to.
Finding acceptance(const catalog::PackageSpec& spec, const catalog::LimitRule& rule, const Environment& environment,
                   const Catalog& catalog) {
    const auto& user = rule.required_by.front();
    const auto installed = environment.installed_version(spec.name);
    std::string obstacle;
    if (environment.gpus && environment.gpus->empty()) obstacle = "no GPU is visible";
    if (!environment.has_cuda_torch()) obstacle = "there is no CUDA torch";
    if (installed && !works(environment, spec.name, catalog)) {
        obstacle = fmt::format("the installed {} does not work", spec.name);
    }
    for (const auto& dependency : environment.dependencies) {
        if (installed && dependency.required_by == user && dependency.package == spec.name &&
            !dependency.accepts(*installed)) {
            obstacle = "it needs " + spec.name + dependency.range.str();
        }
    }
    if (!installed) obstacle = spec.name + " is not installed";
    if (!installed && !rule.fallback.empty() && environment.has_all(rule.fallback_with) &&
        environment.has_cuda_torch()) {
        return {
            .code = Code::transformers_attention,
            .severity = Severity::note,
            .package = user,
            .summary = fmt::format("{} will accept {} without {}: {}", user, rule.setting, spec.name, rule.fallback)};
    }
    return {.code = Code::transformers_attention,
            .severity = Severity::note,
            .package = user,
            .summary = fmt::format("{} will {}accept {}{}", user, obstacle.empty() ? "" : "not ", rule.setting,
                                   obstacle.empty() ? "" : ": " + obstacle)};
}

}  // namespace

Findings check_limits(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    Findings findings;
    for (const auto& dependency : environment.dependencies) {
        const auto installed = environment.installed_version(dependency.package);
        if (!installed || dependency.accepts(*installed)) continue;
        const auto* rule = catalog.packages.find_limit_rule(dependency.package, dependency.required_by);
        if (is_dependency_in_scope(dependency, scope, catalog) ||
            (rule != nullptr && rule->stops_import && !dependency.is_required &&
             scope.includes(dependency.required_by)))
            findings.push_back(outside_range(dependency, *installed, catalog));
    }
    for (const auto* spec : catalog.packages.mentioning("setting = ")) {
        for (const auto& rule : spec->limits) {
            if (!rule.setting.empty() && environment.installed_version(rule.required_by.front()) &&
                !scope.leaves_out_default && scope.cares_about(spec->name, catalog)) {
                findings.push_back(acceptance(*spec, rule, environment, catalog));
            }
        }
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
