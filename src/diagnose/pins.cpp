#include <fmt/core.h>

#include <functional>

#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"

namespace fa_doctor::diagnose {
namespace {

std::string need_text(const Dependency& dependency, const Environment& environment) {
    const auto dependent = environment.label_of(dependency.required_by);
    return dependency.in_binary
               ? fmt::format("{} was compiled for {}{}", dependent, dependency.package, dependency.range.str())
               : fmt::format("{} needs {}{}", dependent, dependency.package, dependency.range.str());
}

bool is_below(const Specifier& range, const Version& version) {
    return !range.overlaps(Specifier(">=" + version.public_version().str()));
}

/// Where no version suits everybody, another version of a dependent may. Only one that is tied to torch, or that lags
/// behind, is worth moving; between two others, the choice is the user's.
Remedies way_out_of_clash(const std::vector<Dependency>& unmet, const std::vector<Dependency>& all,
                          const Environment& environment, const Catalog& catalog) {
    const auto& package = unmet.front().package;
    const auto is_torchs = [&](const Dependency& dependency) {
        return environment.is_torch_or_its_dependency(dependency.required_by);
    };
    auto torchs = all;
    std::erase_if(torchs, std::not_fn(is_torchs));
    const auto wanted = common_range(torchs);
    const bool torch_is_unmet = std::ranges::any_of(unmet, is_torchs);
    Remedies remedies;
    if (torch_is_unmet) remedies.emplace_back(remedy::Pin{.package = package, .range = wanted});
    for (const auto& dependency : torch_is_unmet ? all : unmet) {
        const bool opposes_torch = !dependency.range.overlaps(wanted);
        if (torch_is_unmet && !opposes_torch) continue;
        const bool lags = !torch_is_unmet && is_below(dependency.range, *environment.installed_version(package));
        const auto version = environment.installed_version(dependency.required_by);
        if (catalog.packages.has_wheels(dependency.required_by) && (opposes_torch || lags)) {
            remedies.emplace_back(remedy::Reinstall{.package = dependency.required_by});
        } else if (lags && version && dependency.required_by != "torch") {
            remedies.emplace_back(remedy::Pin{.package = dependency.required_by,
                                              .range = Specifier(">" + version->public_version().str())});
        } else {
            return {};
        }
    }
    return remedies;
}

Finding wrong_version(std::vector<Dependency> unmet, const std::vector<Dependency>& dependencies,
                      const Environment& environment, const Catalog& catalog) {
    // What is sure to fail comes first, then torch's own word.
    const auto fails = [](const Dependency& dependency) {
        return dependency.in_binary && dependency.required_by != "torch";
    };
    std::ranges::stable_sort(unmet, std::greater(), [&](const Dependency& dependency) {
        return std::tuple(fails(dependency), dependency.in_binary,
                          environment.is_torch_or_its_dependency(dependency.required_by));
    });
    const auto& first = unmet.front();
    const auto& package = first.package;
    Finding finding{.code = first.in_binary ? Code::abi_numpy : Code::package_pin,
                    .severity = fails(first) ? Severity::error : Severity::warning,
                    .package = package,
                    .summary = fmt::format("{}, and {} is installed", need_text(first, environment),
                                           environment.installed_version(package)->str())};
    if (first.in_binary) {
        finding.evidence.emplace_back(fails(first) ? "it will not import" : "it imports, but cannot convert arrays");
    }
    for (const auto& dependency : unmet) {
        if (dependency.required_by != first.required_by) add_once(finding.evidence, need_text(dependency, environment));
    }
    const auto all = dependencies_on(package, dependencies);
    const auto conflict = find_conflict(all);
    if (!conflict) {
        finding.remedies = {remedy::Pin{.package = package, .range = common_range(all)}};
        return finding;
    }
    const auto& [one, other] = *conflict;
    append(finding.evidence, describe_conflict(one, environment.label_of(one.required_by), other,
                                               environment.label_of(other.required_by)));
    finding.remedies = way_out_of_clash(unmet, all, environment, catalog);
    if (finding.remedies.empty()) {
        finding.advice = fmt::format("remove or change {} or {}, or give one of them an environment of its own",
                                     one.required_by, other.required_by);
    }
    return finding;
}

Finding missing_needs(const std::string& dependent, const Strings& packages, const Environment& environment,
                      const Catalog& catalog) {
    Finding finding{.code = Code::package_pin,
                    .severity = Severity::warning,
                    .package = packages.size() == 1 ? packages.front() : dependent,
                    .advice = packages.size() == 1 ? "install it" : "install them"};
    Strings texts;
    Strings ordinary;
    for (const auto& package : packages) {
        const auto all = dependencies_on(package, environment.dependencies);
        auto need = all.front().requirement();
        const auto by_url = std::ranges::find_if(all, [](const Dependency& each) { return !each.url.empty(); });
        if (by_url != all.end()) need = by_url->requirement();
        if (by_url == all.end()) need.specifier = common_range(all);
        texts.push_back(need.str());
        if (catalog.packages.has_wheels(package) && !environment.is_torch_or_its_dependency(package) &&
            need.url.empty()) {
            finding.remedies.emplace_back(remedy::Pin{.package = package, .range = need.specifier});
        } else {
            ordinary.push_back(need.str());
        }
    }
    if (!ordinary.empty()) finding.remedies.emplace_back(remedy::AddPackages{.requirements = ordinary});
    finding.summary = fmt::format("{} needs {}, which {} not installed", environment.label_of(dependent),
                                  texts.size() == 1 ? texts.front() : fmt::format("{} packages", texts.size()),
                                  texts.size() == 1 ? "is" : "are");
    if (texts.size() > 1) finding.evidence = {text::join(texts, ", ")};
    return finding;
}

/// What a package of the wrong version needs does not count, since another version will take its place.
std::vector<Dependency> binding_limits(const Environment& environment) {
    auto dependencies = environment.dependencies;
    std::erase_if(dependencies,
                  [](const Dependency& dependency) { return !dependency.is_required && !dependency.in_binary; });
    const auto is_broken = [&](const Dependency& dependency) {
        return dependency.package != "torch" && environment.installed_version(dependency.package) &&
               !environment.is_met(dependency);
    };
    Strings going;
    for (const auto& dependency : dependencies) {
        if (is_broken(dependency) &&
            std::ranges::none_of(dependencies_on(dependency.required_by, dependencies), is_broken) &&
            !find_conflict(dependencies_on(dependency.package, dependencies)))
            going.push_back(dependency.package);
    }
    std::erase_if(dependencies, [&](const Dependency& dependency) { return has(going, dependency.required_by); });
    return dependencies;
}

}  // namespace

bool is_dependency_in_scope(const Dependency& dependency, const Scope& scope, const Catalog& catalog) {
    if (dependency.in_binary || dependency.package == "torch") return false;
    return catalog.packages.is_always_checked(dependency.package) ? scope.cares_about(dependency.package, catalog)
                                                                  : has(scope.asked_for(), dependency.package);
}

Strings describe_conflict(const Dependency& first, const std::string& first_by, const Dependency& second,
                          const std::string& second_by) {
    const auto& package = first.package;
    return {fmt::format("{1} needs {0}{2}, and {3} needs {0}{4}: no version meets both", package, first_by,
                        first.range.str(), second_by, second.range.str()),
            fmt::format("giving up {1} would allow {0}{4}, and giving up {3} would allow {0}{2}", package, first_by,
                        first.range.str(), second_by, second.range.str())};
}

Findings check_pins(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    std::map<std::string, std::vector<Dependency>> by_package;
    std::map<std::string, Strings> missing_by_asker;
    Strings missing;
    const auto dependencies = binding_limits(environment);
    for (const auto& dependency : dependencies) {
        const bool is_of_interest = scope.includes(dependency.required_by) || scope.includes(dependency.package) ||
                                    environment.is_torch_or_its_dependency(dependency.required_by);
        if (dependency.package == "torch" || !is_of_interest || environment.is_met(dependency)) continue;
        // Another version mends neither a package that is hidden, nor one that is to be put back as it was.
        const auto hides_it = [&](const Shadow& each) {
            return each.package == dependency.package && !each.module.empty() &&
                   each.kind == Shadow::Kind::other_install;
        };
        if (std::ranges::any_of(environment.shadows, hides_it) ||
            std::ranges::count(environment.leftovers, dependency.package, &Leftover::package) > 0)
            continue;
        if (environment.installed_version(dependency.package)) {
            if (!is_dependency_in_scope(dependency, scope, catalog))
                by_package[dependency.package].push_back(dependency);
            continue;
        }
        const auto* examined = environment.package(dependency.required_by);
        const bool is_told = examined != nullptr && !examined->missing_needs.empty() &&
                             catalog.packages.has_wheels(dependency.required_by);
        // Which of its cores Transformer Engine needs follows from torch, whatever its metadata says.
        if (is_told || has(TransformerEngine::parts(), dependency.package) || has(missing, dependency.package))
            continue;
        missing.push_back(dependency.package);
        missing_by_asker[environment.is_torch_or_its_dependency(dependency.package) ? "torch" : dependency.required_by]
            .push_back(dependency.package);
    }
    Findings findings;
    for (const auto& [package, unmet] : by_package)
        findings.push_back(wrong_version(unmet, dependencies, environment, catalog));
    for (const auto& [dependent, packages] : missing_by_asker) {
        findings.push_back(missing_needs(dependent, packages, environment, catalog));
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
