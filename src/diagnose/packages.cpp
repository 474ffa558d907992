#include <fmt/core.h>

#include "fa_doctor/diagnose/companions.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/libraries.hpp"
#include "fa_doctor/diagnose/root_causes.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/model/needs.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding not_installed(const std::string& name, const Environment& environment, const Scope& scope,
                      const Catalog& catalog) {
    auto known = catalog.packages.names();
    const bool is_known = has(known, name);
    for (const auto& entry : *environment.installed) known.push_back(entry.first);
    const auto hint = is_known ? "" : text::spelling_hint(name, known);
    Finding finding{.code = Code::package_not_installed,
                    .severity = has(scope.required, name) ? Severity::error
                                : is_known                ? Severity::note
                                                          : Severity::warning,
                    .package = name,
                    .summary = name + " is not installed" + hint};
    if (name == "torch") {
        finding.remedies = {remedy::ChangeTorch{}};
    } else if (hint.empty()) {
        finding.remedies = {remedy::Install{.package = name}};
    }
    return finding;
}

/// Whether it loads and imports. Where another package's fault is why not, that fault is the finding.
Findings check_loading(const Owner& owner, const Package& package, const Environment& environment,
                       const Catalog& catalog) {
    for (const auto& library : package.libraries) {
        if (!library.required || !library.is_broken()) continue;
        if (auto cause = trace_load(owner.package, *library.failure, environment, catalog)) return {*cause};
    }
    auto findings = check_libraries(owner, package.libraries, environment, catalog);
    if (has_severity(findings, Severity::error)) return findings;
    if (auto refusal = check_cuda_of_torch(owner.package, environment, catalog)) return {*refusal};
    const bool torch_is_broken = environment.torch.is_absent() || (environment.torch && environment.torch->failure);
    if (!package.trial || (torch_is_broken && package.loads() == false)) return findings;
    auto trial = *package.trial;
    if (package.shadowed) trial.foreign_file.clear();  // `check_shadows` has more to say of it
    const auto cause = trace_import(owner.package, trial, environment, catalog);
    append(findings, cause ? Findings{*cause} : check_trial(owner, trial));
    return findings;
}

/// A pin on another torch, and a failure to load beside this one, are one fault. The failure is reported if the user
/// asked about the package, and else the pin.
void add_torch_pin(Findings& findings, Finding pin, bool binaries_were_asked_about) {
    const auto failure = std::ranges::find_if(findings, [&](const Finding& each) {
        return each.severity == Severity::error && each.package == pin.package &&
               each.code != Code::package_overwritten;
    });
    if (failure == findings.end()) return findings.push_back(std::move(pin));
    if (binaries_were_asked_about) return failure->evidence.push_back(pin.summary);
    pin.severity = Severity::error;
    pin.evidence = {failure->summary};
    append(pin.evidence, failure->evidence);
    *failure = std::move(pin);
}

Findings check_known_failure(const Owner& owner, const Package& package, const Environment& environment,
                             const Catalog& catalog) {
    const auto* spec = catalog.packages.find(owner.package, package.version);
    const auto* failure = spec != nullptr ? spec->failure_of(package.version, environment) : nullptr;
    if (failure == nullptr) return {};
    return {{.code = !failure->driver.empty() ? Code::driver_too_old
                     : failure->gpus.empty()  ? Code::package_pin
                                              : Code::gpu_no_kernel,
             .severity = Severity::warning,
             .package = owner.package,
             .summary = owner.label + " loads, but cannot run in full",
             .evidence = {failure->effect},
             .advice = failure->rather.empty() ? "go without it: " + spec->without : "",
             .remedies = failure->rather.empty()
                             ? Remedies()
                             : Remedies{remedy::Pin{.package = owner.package, .range = failure->rather}}}};
}

Findings check_package(const std::string& name, const Package& package, const Environment& environment,
                       const Scope& scope, const Catalog& catalog) {
    const Owner owner{.package = name, .label = environment.label_of(name), .version = package.version};
    auto findings = check_loading(owner, package, environment, catalog);
    // vLLM brings torchcodec, and serves text without FFmpeg.
    const bool came_with_another =
        !has(scope.asked_for(), name) &&
        std::ranges::any_of(dependencies_on(name, environment.dependencies), &Dependency::is_required);
    for (auto& finding : findings) {
        if (came_with_another && finding.severity == Severity::warning && finding.code == Code::lib_missing)
            finding.severity = Severity::note;
    }
    if (auto pin = check_torch_pin(name, environment)) {
        add_torch_pin(
            findings, std::move(*pin),
            scope.is_all_installed || has(scope.asked_for(), name) || catalog.packages.is_always_checked(name));
    }
    if (auto partial = check_built_in_full(owner, package, environment, catalog))
        findings.push_back(std::move(*partial));
    if (!has_severity(findings, Severity::error))
        append(findings, check_known_failure(owner, package, environment, catalog));
    append(findings, check_companions(name, environment, catalog));
    if (!package.missing_needs.empty() && catalog.packages.has_wheels(name)) {
        // Left to an installer, a need that is tied to torch could bring another torch with it.
        const auto* spec = catalog.packages.find(name);
        const bool is_plain = std::ranges::all_of(package.missing_needs, [&](const std::string& need) {
            return spec != nullptr && has(spec->build.run_time_needs, need);
        });
        findings.push_back({.code = Code::package_not_installed,
                            .severity = Severity::warning,
                            .package = name,
                            .summary = fmt::format("{} needs {}, which is not installed", name,
                                                   text::join(package.missing_needs, " and ")),
                            .advice = "install it",
                            .remedies = {is_plain ? Remedy(remedy::AddPackages{.requirements = package.missing_needs})
                                                  : remedy::Install{.package = name}}});
    }
    return findings;
}

}  // namespace

Findings check_packages(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    Findings findings;
    for (const auto& [name, package] : environment.packages) {
        if (scope.cares_about(name, catalog))
            append(findings, check_package(name, package, environment, scope, catalog));
    }
    for (const auto& name : scope.asked_for()) {
        if (environment.installed && !environment.installed_version(name)) {
            findings.push_back(not_installed(name, environment, scope, catalog));
        }
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
