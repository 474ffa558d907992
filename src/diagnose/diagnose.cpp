#include "fa_doctor/diagnose/diagnose.hpp"

#include "fa_doctor/diagnose/companions.hpp"
#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/diagnose/libraries.hpp"
#include "fa_doctor/diagnose/root_causes.hpp"
#include "fa_doctor/diagnose/windows.hpp"

namespace fa_doctor::diagnose {
namespace {

/// One fault of the toolchain or the driver can show in several packages.
Findings merge_shared_causes(const Findings& findings) {
    Findings merged;
    for (const auto& finding : findings) {
        const auto same = std::ranges::find_if(merged, [&](const Finding& other) {
            return other.code == finding.code && other.summary == finding.summary &&
                   (!other.blocks.empty() || other.evidence == finding.evidence);
        });
        if (same == merged.end()) {
            merged.push_back(finding);
            continue;
        }
        same->severity = std::max(same->severity, finding.severity);
        for (const auto& blocked : finding.blocks) add_once(same->blocks, blocked);
    }
    return merged;
}

/// A package's failure that only repeats what is already known of torch or the driver.
bool repeats_foundations(const Finding& finding, const Findings& prerequisites) {
    if (finding.code == Code::torch_missing || finding.code == Code::torch_no_cuda) {
        return has_code(prerequisites, finding.code);
    }
    const auto explains_it = [](const Finding& other) {
        return other.severity == Severity::error &&
               (other.code == Code::driver_too_old || other.code == Code::driver_mismatch ||
                other.code == Code::gpu_no_kernel);
    };
    return finding.code == Code::driver_unusable && std::ranges::any_of(prerequisites, explains_it);
}

}  // namespace

Findings check_prerequisites(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    auto findings = check_python_and_torch(environment, scope, catalog);
    append(findings, check_driver(environment, catalog));
    append(findings, check_gpus(environment, scope, catalog));
    return findings;
}

Findings check_environment(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    const auto prerequisites = check_prerequisites(environment, scope, catalog);
    auto findings = prerequisites;
    for (auto& finding : check_packages(environment, scope, catalog)) {
        if (!repeats_foundations(finding, prerequisites)) findings.push_back(std::move(finding));
    }
    auto faults = check_pins(environment, scope, catalog);
    append(faults, check_damage(environment, scope));
    append(faults, check_leftovers(environment));
    append(faults, check_shadows(environment, scope, catalog));
    findings = with_each_fault_once(findings, faults);
    append(findings, check_limits(environment, scope, catalog));
    append(findings, check_deepspeed(environment, scope, catalog));
    append(findings, check_transformer_engine(environment, scope, catalog));
    append(findings, check_host(environment));
    append(findings, check_windows(environment, findings, catalog));
    return merge_shared_causes(findings);
}

bool works(const Environment& environment, const std::string& package, const Catalog& catalog) {
    const auto* installed = environment.package(package);
    if (installed == nullptr || installed->loads() == false) return false;
    const Owner owner{.package = package, .label = package, .version = installed->version};
    return !has_severity(check_libraries(owner, installed->libraries, environment, catalog), Severity::error) &&
           !check_built_in_full(owner, *installed, environment, catalog) &&
           !check_cuda_of_torch(package, environment, catalog);
}

}  // namespace fa_doctor::diagnose
