#include "fa_doctor/diagnose/trial.hpp"

#include <fmt/core.h>

#include <array>

#include "fa_doctor/diagnose/diagnose.hpp"

namespace fa_doctor::diagnose {
namespace {

using Kernel = ImportTrial::Kernel;
using Outcome = ImportTrial::Outcome;

std::string exception_of(const ImportTrial& trial) {
    return text::shortened(trial.failure ? trial.failure->message : text::last_line(trial.detail), 400);
}

std::optional<remedy::Search> take_out_search(Finding& finding) {
    std::optional<remedy::Search> search;
    std::erase_if(finding.remedies, [&](const Remedy& each) {
        const auto* found = std::get_if<remedy::Search>(&each);
        if (found != nullptr) search = *found;
        return found != nullptr;
    });
    return search;
}

Finding failed_import(const Owner& owner, const ImportTrial& trial) {
    if (trial.outcome == Outcome::needs_driver) {
        return {.code = Code::kernel_not_run,
                .severity = Severity::note,
                .package = owner.package,
                .summary = owner.label + " could not be tried: it imports only where a GPU and its driver are"};
    }
    const bool raised = trial.outcome == Outcome::failed;
    return {.code = Code::import_failed,
            .package = owner.package,
            .summary = owner.label + (raised                              ? " fails to import"
                                      : trial.outcome == Outcome::crashed ? " crashes on import"
                                                                          : " hangs on import"),
            .evidence = {raised ? exception_of(trial) : "the process " + trial.detail}};
}

/// These come from the wheel's own machine code. A trial can fail in countless other ways that no other wheel would
/// mend.
bool is_wheels_fault(std::string_view error) {
    return std::ranges::any_of(std::array{"no kernel image", "kernel image is invalid", "invalid device function",
                                          "illegal memory access", "illegal instruction", "misaligned address",
                                          "unsupported toolchain", "undefined symbol", "named symbol not found"},
                               [&](const char* words) { return text::contains(error, words); });
}

std::optional<Finding> kernel_finding(const Owner& owner, const ImportTrial& trial) {
    Finding finding{.code = Code::kernel_failed, .package = owner.package, .evidence = {trial.detail}};
    switch (trial.kernel) {
        case Kernel::skipped:
        case Kernel::no_gpu:
            return Finding{.code = Code::kernel_not_run,
                           .severity = Severity::note,
                           .package = owner.package,
                           .summary = owner.label + " imports; its kernel was not run, since " +
                                      (!trial.gpu_fault.empty() ? "torch cannot use the GPU"
                                       : trial.detail.empty()   ? "torch sees no GPU"
                                                                : trial.detail)};
        case Kernel::busy:
            finding.code = Code::gpu_busy;
            finding.severity = Severity::warning;
            finding.summary = owner.label + " imports; its kernel was not run, since the GPU is busy or full";
            finding.advice = "try again when the GPU is free";
            finding.remedies = {remedy::run(Command::Tool::doctor, {"check", "--run"})};
            return finding;
        case Kernel::wrong_result:
            finding.summary = owner.label + " gives other results than plain torch";
            return finding;
        case Kernel::failed:
            if (text::contains(trial.detail, "no kernel image")) finding.code = Code::gpu_no_kernel;
            finding.summary = owner.label + " imports, but its kernel fails";
            if (trial.kernel_ran_before) finding.evidence.emplace_back("it ran before the change");
            if (trial.kernel_ran_before || is_wheels_fault(trial.detail)) return finding;
            finding.severity = Severity::warning;
            finding.summary =
                owner.label +
                " imports, but its kernel is unproven: the trial failed, perhaps for a fault of this machine";
            return finding;
        default:
            return std::nullopt;
    }
}

}  // namespace

Findings check_trial(const Owner& owner, const ImportTrial& trial) {
    if (trial.outcome != Outcome::passed) return {failed_import(owner, trial)};
    Findings findings;
    if (!trial.foreign_file.empty()) {
        findings.push_back({.code = Code::package_shadowed,
                            .package = owner.package,
                            .summary = "the import took another copy than " + owner.label,
                            .evidence = {"it read " + trial.foreign_file},
                            .advice = "remove that copy, or the import hook or search path that leads to it"});
    }
    if (!trial.gpu_fault.empty()) {
        findings.push_back(
            {.code = Code::driver_unusable,
             .summary = "the driver lists a GPU, and torch cannot use it",
             .evidence = {trial.gpu_fault},
             .advice = "mend the driver or torch first: plain torch fails, so no extension is at fault"});
    }
    if (auto finding = kernel_finding(owner, trial)) findings.push_back(std::move(*finding));
    return findings;
}

std::string failure_in_words(const std::string& package, const ImportTrial& trial) {
    return (package.empty() ? "the program fails: " : package + " fails to import: ") + exception_of(trial);
}

Finding version_skew(const Failure& failure, const Environment& environment) {
    const auto& missing = *failure.missing;
    const auto caller = failure.caller().empty() ? "your code" : environment.label_of(failure.caller());
    if (failure.owner.empty()) {
        return {.code = Code::package_not_installed,
                .package = failure.caller(),
                .summary = fmt::format("{} imports {}, which no installed package has", caller, missing.module),
                .advice = "install the package that has it"};
    }
    return {.code = failure.owner == "torch" ? Code::abi_torch_version : Code::package_pin,
            .package = failure.owner == "torch" ? failure.caller() : failure.owner,
            .summary = fmt::format("{} uses {}, which {} does not have", caller, missing.dotted(),
                                   environment.label_of(failure.owner)),
            .advice = "find the nearest releases that go together"};
}

Finding not_the_environments(const ImportTrial& trial) {
    if (trial.failure && !trial.failure->other_site.empty()) {
        return {.code = Code::command_failed,
                .summary = "the command runs another Python than the one that was examined",
                .evidence = {"its packages are in " + trial.failure->other_site},
                .advice = "name that Python with --python"};
    }
    const auto raiser =
        trial.failure && (trial.failure->ends_in_package || trial.failure->refusal) ? trial.failure->owner : "";
    if (raiser.empty()) {
        return {.code = Code::command_failed,
                .summary = "the program fails for a reason that is not the environment's",
                .evidence = {exception_of(trial)}};
    }
    // An error that a package raises may be over a bad argument, or over one that another release takes.
    return {
        .code = Code::command_failed,
        .summary =
            fmt::format("the program fails in {}, and nothing shows that a package's version is the cause", raiser),
        .evidence = {exception_of(trial)},
        .advice = fmt::format("if the call is right, install the release of {} that the code was written for", raiser)};
}

Finding not_reproduced(const Failure& failure) {
    return {.code = Code::import_failed,
            .severity = Severity::note,
            .package = failure.owner,
            .summary = "a failure in the log does not occur in this environment now",
            .evidence = {text::shortened(failure.message, 400)}};
}

Finding bad_variable(const std::string& package, const ImportTrial& trial) {
    const auto& failure = *trial.failure;
    return {.code = Code::import_failed,
            .package = failure.owner,
            .summary = fmt::format("{} does not take the value of the variable {}",
                                   failure.owner.empty() ? "the program" : failure.owner, failure.variable),
            .evidence = {failure_in_words(package, trial)},
            .advice = "unset it, or give it another value",
            .remedies = {remedy::unset(failure.variable)}};
}

Finding absent_modules(const std::string& path, const Strings& modules) {
    return {.code = Code::package_not_installed,
            .severity = Severity::warning,
            .summary = fmt::format("{} imports {}, which no installed package has", path,
                                   text::shortened(text::join(modules, ", "), 200)),
            .advice = "install the project's requirements; a module's name does not tell its package's"};
}

Finding hidden_by_local_module(const Shadow& shadow, const Environment& environment, const Catalog& catalog) {
    auto finding = check_shadows({.shadows = {shadow}, .host = environment.host}, {}, catalog).front();
    finding.severity = Severity::error;
    finding.evidence.emplace_back("it lacks what the code takes from " + shadow.module);
    return finding;
}

Findings without_search(Findings findings) {
    for (auto& finding : findings) {
        if (take_out_search(finding)) finding.advice = "ask for another version of it";
    }
    return findings;
}

std::string tried_in_vain(const Strings& tried) {
    return "tried in vain: " + text::shortened(text::join(tried, "; "), 300);
}

Findings after_search(Findings findings, const Strings& tried, bool was_offline) {
    for (auto& finding : findings) {
        const auto search = take_out_search(finding);
        if (!tried.empty() && (search || finding.code == Code::command_failed))
            finding.evidence.push_back(tried_in_vain(tried));
        if (!search) continue;
        if (tried.empty() && !search->upgrade.empty()) {
            finding.advice = "upgrade " + search->upgrade;
            finding.remedies.emplace_back(remedy::upgrade(search->upgrade));
            continue;
        }
        finding.advice = was_offline ? "no release at hand mends it, and under --offline no index is asked"
                         : finding.code == Code::package_not_installed
                             ? "install the package that has that module; nothing that is installed names it"
                             : "no release that fits beside this torch mends it: change the code that fails, or torch";
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
