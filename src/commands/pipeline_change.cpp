#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/diagnose/companions.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/probe/import_trial.hpp"
#include "fa_doctor/resolve/installer_resolver.hpp"
#include "fa_doctor/resolve/restoration.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/execute.hpp"
#include "fa_doctor/transaction/import_test.hpp"

namespace fa_doctor::commands {
namespace {

constexpr int most_plans = 8;

/// pip's guard against installing outside a virtual environment holds whichever tool does the work.
void require_virtual_environment(installer::Installer& installer, const probe::Interpreter& interpreter) {
    const auto setting = installer::pip_list(installer.user_settings(), "require-virtualenv");
    if (!setting.empty() && installer::is_true(setting.front()) && interpreter.python.prefix == interpreter.base_prefix)
        throw Error(Exit::failed, "installer", "pip's require-virtualenv is set, and this is no virtual environment");
}

}  // namespace

/// A served package that is installed stays only if it really imports. Returns whether one must go.
bool Pipeline::replace_what_fails_to_import(plan::Request& request, Progress& progress) {
    bool found_any = false;
    auto environment = environment_;
    std::vector<ImportTarget> targets;
    for (const auto& item : progress.resolved.selection.met) {
        if (item.is_direct && environment.packages.contains(item.package()))
            targets.push_back({.package = item.package()});
    }
    progress.imports = probe::run_imports(targets, *machines_.here, environment, catalog_);
    for (const auto& tried : progress.imports) {
        const auto& name = tried.target.package;
        const auto findings = transaction::weigh_import(tried, environment, request.forced, catalog_);
        if (has_severity(findings, Severity::error)) {
            sys::log_info("The installed copy will be replaced: " + findings.front().summary);
            request.add({.requirement = {.name = name}, .reinstall = plan::Reinstall::always});
            found_any = true;
        }
        append(progress.findings, findings);
        append(progress.findings, diagnose::check_companions(name, environment, catalog_));
    }
    return found_any;
}

Progress Pipeline::plan_restoration(const plan::Request& request) {
    resolve::InstallerResolver resolver(*installer_, environment_, resolve::InstallerResolver::Target::this_environment,
                                        false);
    const auto published_wheel = [&](const Requirement& requirement, const Environment& planned) {
        if (!catalog_.packages.has_wheels(requirement.name)) return std::optional<Wheel>();
        sources_->sources.refresh({requirement.name}, index::Refresh::when_stale);
        const auto chosen = match::choose(sources_->wheels, {planned}, {.requirement = requirement}, catalog_).chosen;
        return chosen ? std::optional(chosen->wheel) : std::nullopt;
    };
    auto resolved = resolve::resolve_restoration(
        request, {.environment = environment_,
                  .catalog = catalog_,
                  .resolver = resolver,
                  .is_cached = [&](const Wheel& wheel) { return net::is_cached(network(), wheel); },
                  .published_wheel = published_wheel});
    return resolved.changes ? when_resolved(std::move(resolved), {})
                            : Progress{.plan = {.after = environment_}, .findings = resolved.findings};
}

Progress Pipeline::carry_out(plan::Request request, const Selector& selector, const Judges& judges, Result& result) {
    using End = transaction::Execution::End;
    using Kind = PlanEnding::Kind;
    const auto& target = *options_.locked->target;
    const transaction::Workspace workspace{.machine = *machines_.here,
                                           .depth = judges.depth,
                                           .environment = environment_,
                                           .faults = judges.faults,
                                           .diagnose = judges.diagnose,
                                           .prove = judges.prove,
                                           .project = judges.project,
                                           .known_imports = known_imports_,
                                           .target = target,
                                           .installer = *installer_,
                                           .verifier = verifier_,
                                           .downloads = downloads_,
                                           .recorder = *options_.recorder,
                                           .catalog = catalog_};
    Findings findings_before_build;
    try {
        for (int attempt = 0; attempt < most_plans; ++attempt) {
            auto progress = plan(request, selector);
            append(progress.findings, findings_before_build);
            if (progress.kind == Kind::nothing_to_do && replace_what_fails_to_import(request, progress)) continue;
            if (progress.kind != Kind::planned) return progress;
            if (judges.is_worth_trying && !judges.is_worth_trying(progress))
                return progress.kind = Kind::refused, progress;
            transaction::require_changeable(target, *environment_.python, options_.policy.break_system_packages);
            require_virtual_environment(*installer_, *machines_.here->interpreter);
            if (options_.policy.dry_run) {
                const auto errors = transaction::check_wheels_at_hand(progress.resolved.selection, workspace);
                append(progress.findings, errors);
                if (!errors.empty()) progress.kind = Kind::refused;
                return progress;
            }
            if (!judges.agree(progress)) return progress.kind = Kind::declined, progress;

            auto execution = transaction::execute(progress.plan, progress.resolved, workspace);
            request = std::move(execution.request);
            if (!progress.resolved.selection.builds.empty()) findings_before_build = progress.findings;
            if (execution.end == End::plan_again) continue;
            progress.kind = execution.end == End::done     ? Kind::done
                            : execution.end == End::undone ? Kind::undone
                                                           : Kind::refused;
            append(progress.findings, execution.findings);
            progress.imports = execution.imports;
            progress.broken = execution.broken;
            progress.after = execution.after;
            if (progress.after) result.changed = true, result.installed = execution.installed;
            result.can_be_undone = options_.recorder->can_be_undone();
            return progress;
        }
    } catch (const Error& error) {
        sources_->sources.refresh_on_demand(index::Refresh::none);
        auto causes = result.shows_plan ? Findings() : sources_->findings();
        if (const auto* failure = dynamic_cast<const installer::InstallerError*>(&error))
            append(causes, explain::installer_causes(failure->output, environment_, catalog_));
        append(result.advice.findings,
               plan::advise(causes, {.nodes = nodes_, .catalog = catalog_, .wheels = sources_->wheels}).findings);
        throw;
    }
    throw Error(Exit::failed, "installer",
                "the plan does not settle: each attempt at it showed something more to change");
}

}  // namespace fa_doctor::commands
