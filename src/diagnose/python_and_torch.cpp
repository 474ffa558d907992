#include <fmt/core.h>

#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/libraries.hpp"
#include "fa_doctor/diagnose/root_causes.hpp"

namespace fa_doctor::diagnose {
namespace {

using Tool = Command::Tool;

Remedy name_another_python() { return remedy::run(Tool::doctor_alone, {"check", "--python", "PATH"}); }

Finding probe_finding(const ProbeProblem& problem) {
    if (problem.subject == broken_python && problem.timed_out) {
        return {.code = Code::probe_failed,
                .summary = "Python did not answer in time",
                .evidence = {problem.detail},
                .advice = "give it longer; on a network file system its start can take a minute",
                .remedies = {remedy::set("FA_DOCTOR_PROBE_TIMEOUT", "300")}};
    }
    if (problem.subject == broken_python) {
        return {.code = Code::probe_failed,
                .summary = "Python does not run",
                .evidence = {problem.detail},
                .advice = "mend that interpreter, or name another",
                .remedies = {name_another_python()}};
    }
    if (problem.subject == broken_torch) {
        return {.code = Code::torch_missing,
                .package = "torch",
                .summary = "the torch that Python finds is not a whole installation",
                .evidence = {problem.detail},
                .advice = "remove that folder or take it off PYTHONPATH, then install torch"};
    }
    return {.code = Code::probe_failed,
            .severity = Severity::warning,
            .summary = problem.subject + " gave no usable answer",
            .evidence = {problem.subject + " " + problem.detail}};
}

/// A torch that runs here, and then the package that it is wanted for.
Remedies get_torch(const Scope& scope, const Catalog& catalog) {
    Remedies remedies{remedy::ChangeTorch{}};
    if (const auto* spec = scope.wheel_package(catalog)) {
        remedies.emplace_back(remedy::Install{.package = spec->name});
    }
    return remedies;
}

Finding no_cuda(const Torch& torch, const Scope& scope, const Catalog& catalog) {
    const auto device = torch.other_device();
    const auto* kind = device == "rocm" ? "a ROCm" : device == "xpu" ? "an XPU" : "a CPU";
    Finding finding{.code = Code::torch_no_cuda,
                    .package = "torch",
                    .summary = fmt::format("torch {} is {} build, and this needs CUDA", torch.version.str(), kind)};
    if (torch.rocm.empty()) {
        finding.remedies = get_torch(scope, catalog);
    } else {
        const auto specs = scope.specs(catalog);
        const auto& spec = **std::ranges::find_if(specs, &catalog::PackageSpec::needs_cuda);
        finding.advice =
            fmt::format("follow {}'s ROCm build instructions{}: no CUDA wheel or toolkit serves this torch", spec.name,
                        spec.always_checked ? ", or use torch's own attention" : "");
    }
    return finding;
}

}  // namespace

Findings check_python_and_torch(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    // A stray torch.py is no missing torch, and `check_shadows` tells how to be rid of it.
    const bool torch_is_hidden = std::ranges::any_of(environment.shadows, [](const Shadow& shadow) {
        return shadow.package == "torch" && shadow.kind == Shadow::Kind::search_path;
    });
    Findings findings;
    if (torch_is_hidden && !environment.torch) findings = check_shadows(environment, {.named = {"torch"}}, catalog);
    // Nor is one that has lost some of its files.
    for (auto& fault : environment.torch ? Findings() : check_damage(environment, {})) {
        fault.severity = Severity::error;
        if (fault.package == "torch") findings.push_back(std::move(fault));
    }
    const bool absence_is_told = torch_is_hidden || !findings.empty() ||
                                 std::ranges::count(environment.leftovers, "torch", &Leftover::package) > 0;
    for (const auto& problem : environment.problems) {
        const bool is_told = problem.subject == driver_mismatch || (problem.subject == broken_torch && absence_is_told);
        if (!is_told) findings.push_back(probe_finding(problem));
    }
    if (!environment.unfinished_install.empty()) {
        findings.push_back(
            {.code = Code::install_unfinished,
             .package = catalog.packages.default_package().name,
             .summary = "an install was cut short, or is still running",
             .evidence = {"its journal and the files that it replaced are in " + environment.unfinished_install},
             .advice = "put everything back as it was",
             .remedies = {remedy::run(Tool::doctor, {"install", "--recover"})}});
    }
    if (environment.python.is_absent()) {
        findings.push_back(
            {.code = Code::python_missing,
             .summary = "no Python was found",
             .evidence = {"no environment is active, no .venv is near, and PATH has no python3 or python"},
             .advice = "activate an environment, or name one",
             .remedies = {name_another_python()}});
    }
    if (environment.torch.is_absent() && !absence_is_told) {
        findings.push_back({.code = Code::torch_missing,
                            .package = "torch",
                            .summary = "torch is not installed in this environment",
                            .remedies = environment.python ? get_torch(scope, catalog) : Remedies()});
    }
    if (!environment.torch) return findings;

    const auto& torch = *environment.torch;
    if (torch.cuda.is_absent() && std::ranges::any_of(scope.specs(catalog), &catalog::PackageSpec::needs_cuda)) {
        findings.push_back(no_cuda(torch, scope, catalog));
    }
    if (auto cause = torch.failure ? trace_load("torch", *torch.failure, environment, catalog) : std::nullopt) {
        findings.push_back(std::move(*cause));
    } else if (torch.failure) {
        append(findings, check_libraries({.package = "torch", .label = "torch " + torch.version.str()},
                                         {{.path = torch.location, .failure = torch.failure}}, environment, catalog));
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
