#include "fa_doctor/diagnose/installing.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"

namespace fa_doctor::diagnose {

Findings about_installed(const Findings& findings, const Steps& steps, const Findings& said_already) {
    // A package and its dependency may both tell of one fault. The package comes first among the steps.
    Findings left;
    for (const auto& step : steps) {
        for (const auto& finding : findings) {
            const auto is_said = [&](const Finding& other) {
                return other.code == finding.code && other.package == finding.package;
            };
            const auto is_same = [&](const Finding& other) {
                return other.code == finding.code && other.package != finding.package && !other.evidence.empty() &&
                       other.evidence == finding.evidence;
            };
            if (finding.package == step.package && !step.package.empty() &&
                std::ranges::none_of(said_already, is_said) && std::ranges::none_of(said_already, is_same) &&
                std::ranges::none_of(left, is_same))
                left.push_back(finding);
        }
    }
    return errors_as_warnings(std::move(left));
}

Findings check_plan_prerequisites(const Environment& planned, const Strings& packages, const Catalog& catalog) {
    auto findings = check_prerequisites(planned, {.named = packages, .leaves_out_default = true}, catalog);
    if (packages.empty() && planned.python) {
        std::erase_if(findings, [](const Finding& finding) { return finding.code != Code::probe_failed; });
    }
    return findings;
}

Readiness check_readiness(const Environment& environment, const Strings& packages, bool forced,
                          const Catalog& catalog) {
    auto findings = check_plan_prerequisites(environment, packages, catalog);
    const bool is_stopped = std::ranges::any_of(findings, [&](const Finding& finding) {
        const auto stops = stops_install(finding.code);
        return finding.severity == Severity::error &&
               (stops == StopsInstall::always || (stops == StopsInstall::unless_forced && !forced));
    });
    return {.may_install = !is_stopped,
            .findings = is_stopped ? std::move(findings) : errors_as_warnings(std::move(findings))};
}

Findings weigh_trial(Findings findings, const ImportTrial& trial, bool forced) {
    if (trial.outcome != ImportTrial::Outcome::passed) return findings;
    for (auto& finding : findings) {
        const bool is_overridden = forced && finding.code != Code::package_shadowed;
        if (is_overridden || stops_install(finding.code) == StopsInstall::never) {
            finding.severity = std::min(finding.severity, Severity::warning);
        }
    }
    return findings;
}

Findings check_copies_in_front(const std::string& package, std::vector<Shadow> copies, const Environment& environment,
                               const Catalog& catalog) {
    const Environment with_copies{.shadows = std::move(copies), .host = environment.host};
    return check_shadows(with_copies, {.named = {package}, .required = {package}}, catalog);
}

Finding name_constraint(const Dependency& constraint, const Version& version, Severity severity) {
    const bool is_met = constraint.accepts(version);
    return {.code = Code::package_conflict,
            .severity = is_met ? Severity::note : severity,
            .package = constraint.package,
            .summary = fmt::format("the constraint {} in {} {} {}", constraint.requirement().str(),
                                   text::before(constraint.required_by, ", line "), is_met ? "allows" : "rules out",
                                   version.public_version().str()),
            .advice = !is_met && severity == Severity::error
                          ? "change that constraint, or name a wheel's path or URL and pass --force"
                          : ""};
}

Finding kept_for_its_source(const std::string& package, const std::string& why, const Environment& environment) {
    return {.code = Code::package_pin,
            .package = package,
            .summary = fmt::format("{} would have to be replaced, and it was installed from {}",
                                   environment.label_of(package), environment.installed_from.at(package)),
            .evidence = {why},
            .advice = "install it again from there; to take the index's package of that name, name it to `install`"};
}

Finding kept_patches(const std::string& package, const Strings& files, const std::string& folder) {
    return {.code = Code::package_overwritten,
            .severity = Severity::note,
            .package = package,
            .summary = fmt::format("files of {} that had been edited were replaced; the edited ones are kept in {}",
                                   package, folder),
            .evidence = files};
}

Finding no_index_was_given() {
    return {.code = Code::index_stale,
            .severity = Severity::note,
            .summary = "no package index was asked, since --no-index was given",
            .advice = "to leave out only the built-in publishers, give --no-publishers instead"};
}

Finding not_for_a_bundle(const std::string& package, const std::string& why) {
    return {.code = Code::wheel_not_found,
            .package = package,
            .summary = fmt::format("a bundle holds only wheels that are found by name, and {} {}", package, why)};
}

Finding not_resolved(const std::string& reason) {
    return {.code = Code::index_stale,
            .severity = Severity::warning,
            .summary = "the dependencies were not resolved, so this plan names only what fa-doctor itself chooses",
            .evidence = {reason}};
}

Findings check_wheel_for_other_torch(const Wheel& wheel, const ImportTrial& trial, bool forced) {
    using Kernel = ImportTrial::Kernel;
    if (trial.kernel != Kernel::no_gpu && trial.kernel != Kernel::busy && trial.kernel != Kernel::skipped &&
        trial.kernel != Kernel::not_run)
        return {};
    const bool has_gpu = trial.kernel == Kernel::busy || trial.kernel == Kernel::skipped;
    return {{.code = Code::wheel_doubtful,
             .severity = has_gpu && !forced ? Severity::error : Severity::warning,
             .package = wheel.name.package(),
             .summary = fmt::format("this wheel was built for torch {}, and its kernel could not be tried",
                                    wheel.name.label.torch->str()),
             .evidence = {"its symbols resolve, but only a run shows that it computes the right results"},
             .advice = has_gpu ? "install it when the GPU is free" : "try it where there is a GPU",
             .remedies = has_gpu
                             ? Remedies()
                             : Remedies{remedy::run(Command::Tool::doctor, {"check", "--run", wheel.name.package()})}}};
}

Finding conflicting_dependencies(const Dependency& first, const std::string& first_by, const Dependency& second,
                                 const std::string& second_by) {
    return {.code = Code::package_pin,
            .package = first.package,
            .summary = fmt::format("{} and {} need different versions of {}", first_by, second_by, first.package),
            .evidence = describe_conflict(first, first_by, second, second_by),
            .advice = first.package == "torch"
                          ? "ask for another version of it, or let torch change with --change-torch"
                          : "give up one of them, or name another version of it"};
}

Finding no_release(const std::string& installers_answer, const Strings& reasons) {
    return {.code = Code::wheel_not_found, .summary = installers_answer, .evidence = reasons};
}

Finding torch_index_out_of_reach(const std::string& reason) {
    return {.code = Code::index_stale,
            .severity = Severity::warning,
            .package = "torch",
            .summary = "PyTorch's own index does not answer, so its builds of torch were passed over",
            .evidence = {reason},
            .advice = "name a copy of it with --mirror https://download.pytorch.org=URL"};
}

Finding slides_back(const std::string& package, const Version& installed, const Version& offered,
                    const std::string& why) {
    return {.code = Code::package_pin,
            .package = package,
            .summary = fmt::format("the only other {} that would do is {}, years behind the installed {}", package,
                                   offered.str(), installed.str()),
            .evidence = {why},
            .advice = "to accept that, install that version first"};
}

Findings harm_of_change(const Environment& before, const Findings& old_findings, const Environment& after,
                        const Findings& new_findings, const Strings& touched) {
    // Beside a torch that does not load, nothing could be said of the others.
    const bool were_hidden = !before.torch || before.torch->failure;
    Findings harm;
    for (const auto& finding : new_findings) {
        const auto is_same = [&](const Finding& old) {
            return old.code == finding.code && old.package == finding.package;
        };
        // The toolchain is the person's to mend, and so is a driver that was at fault before.
        if (finding.severity != Severity::error || !finding.blocks.empty() || finding.code == Code::te_incomplete)
            continue;
        if (finding.code == Code::torch_missing && finding.package == "torch" && before.torch.is_absent()) continue;
        const bool is_new = std::ranges::none_of(old_findings, is_same) && !were_hidden;
        const bool is_of_gpu = finding.code == Code::gpu_unsupported;
        if (is_new || (has(touched, finding.package) && !(is_of_gpu && before.installed_version(finding.package))))
            harm.push_back(finding);
    }
    for (const auto& dependency : after.dependencies) {
        if (!dependency.is_required || after.is_met(dependency) || has(touched, dependency.required_by) ||
            !after.installed_version(dependency.package) || !has(touched, dependency.package) ||
            (before.installed_version(dependency.package) && !before.is_met(dependency))) {
            continue;
        }
        const Dependency planned{.package = dependency.package,
                                 .range = Specifier("==" + after.installed_version(dependency.package)->str())};
        harm.push_back(
            conflicting_dependencies(dependency, before.label_of(dependency.required_by), planned, "the plan"));
    }
    for (auto& finding : harm) finding.remedies.clear();  // they are for an environment that will not be
    return harm;
}

Finding undone_by_sync(const std::string& tool, const std::vector<Command>& commands) {
    Finding finding{.code = Code::uv_lock,
                    .severity = Severity::warning,
                    .summary = fmt::format("`{0} sync` will undo this change, since {0}.lock says otherwise", tool),
                    .advice = "record it in the project"};
    for (const auto& command : commands) finding.remedies.emplace_back(remedy::Manual{.command = command});
    return finding;
}

Finding owned_by_conda(const std::string& package) {
    return {.code = Code::package_conda_owned,
            .package = package,
            .summary = "conda installed this " + package + ", and would not know that it was replaced",
            .advice = "let conda change it, or pass --force to replace it all the same",
            .remedies = {remedy::run(Command::Tool::conda_add, {package})}};
}

Findings check_overwritten(const std::map<std::string, std::string>& overwritten, const Catalog& catalog) {
    Findings findings;
    for (const auto& [package, overwriter] : overwritten) {
        const auto* spec = catalog.packages.find(overwriter);
        if (spec != nullptr && has(spec->overwrites, package)) continue;
        findings.push_back(
            {.code = Code::package_conflict,
             .severity = Severity::warning,
             .package = package,
             .summary = fmt::format("{} shares files with {}, and they were overwritten", package, overwriter),
             .advice = "if you use it, put its files back",
             .remedies = {remedy::Restore{.package = package}}});
    }
    return findings;
}

Finding unsafe_wheel(const std::string& package, const std::string& label, const std::string& reason) {
    return {.code = Code::wheel_unsafe,
            .package = package,
            .summary = label + " is refused: only torch may write among torch's files",
            .evidence = {reason}};
}

Finding vanished_wheel(const Wheel& wheel, const std::string& reason) {
    return {.code = Code::wheel_not_found,
            .package = wheel.name.package(),
            .summary = wheel.name.filename() + " is no longer at its URL",
            .evidence = {reason}};
}

Finding unverified_wheel(const Wheel& wheel, const std::string& sha256) {
    return {.code = Code::wheel_no_hash,
            .severity = Severity::note,
            .package = wheel.name.package(),
            .summary = "no hash is published for this wheel, so it could not be verified",
            .evidence = {"what arrived has the SHA-256 " + sha256}};
}

}  // namespace fa_doctor::diagnose
