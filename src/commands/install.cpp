#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/install_stack.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/install/goal.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/transaction/recovery.hpp"

namespace fa_doctor::commands {
namespace {

/// `install --recover`. torch may be half gone, so the journal is also looked for where torch's place would not say.
void recover_only(const InstallRequest& request, const Knowledge& knowledge, Result& result) {
    if (!request.wanted.arguments.empty() || !request.wanted.files.empty())
        throw usage_error("--recover installs nothing, so it takes no package or wheel");
    const probe::Machine machine(request.machine.python, {}, knowledge);
    if (!machine.interpreter) throw input_error("there is no working Python to recover; name one with --python");
    Strings journals{install::find_target(machine).journal()};
    if (const auto& seen = machine.environment.unfinished_install; !seen.empty()) {
        add_once(journals, sys::real_path(seen));
    }
    Recovery recovery;
    for (const auto& journal : journals) {
        if (request.policy.dry_run) {
            if (sys::exists(journal)) recovery.waiting_journal = journal;
            continue;
        }
        const auto lock = install::lock_environment(text::parent_path(journal));
        recovery.done = install::recover(journal).value_or(recovery.done);
        result.changed = !recovery.done.empty();
    }
    result.ending = recovery;
}

install::Goal read_goal(const InstallRequest& request, const Knowledge& knowledge) {
    const auto what = request.wanted.arguments.empty() ? "" : request.wanted.arguments.front();
    if (auto place = install::goal_at_place(what, request.from_source, request.wheels.require_hashes, knowledge))
        return *place;
    return install::goal_by_name(make_query(what, request.wheels, knowledge), request.from_source, knowledge);
}

/// Where no wheel fits this torch, shows the plan that --change-torch would carry out.
void offer_other_torch(const InstallRequest& request, const Findings& findings, const match::WheelSupply& wheels,
                       const Knowledge& knowledge, Result& result) {
    const StackRequest asked(request.wanted, request.wheels, request.network, knowledge);
    const auto stack = stack_with_other_torch(request, asked, wheels, knowledge);
    if (!stack) return;
    const plan::Repair repair{.selection = {.torch = stack->torch}};
    result.advice = plan::advise(diagnose::in_order(findings), {.nodes = result.nodes,
                                                                .knowledge = knowledge,
                                                                .wheels = wheels,
                                                                .choice = &*result.choice,
                                                                .repair = &repair});
    result.advice.plan = plan::plan_of(*stack, result.nodes.front(), knowledge);
    result.shows_plan = true;
    result.ending = StackEnding{.kind = StackEnding::Kind::needs_other_torch,
                                .next = make_command(Command::Tool::doctor, asked.install_words(true))};
}

/// Returns false, with nothing done, for a package that turns out to be an ordinary one.
bool install_one(const InstallRequest& request, const install::Goal& goal, const Workplace& workplace,
                 const Knowledge& knowledge, Result& result) {
    const auto& target = workplace.target;
    // Probed again, since the wait for the lock or the recovery may have changed it.
    auto machines = find_machines(
        request.machine, {.toolchain = request.from_source, .binaries = true, .packages = {goal.package()}}, knowledge);
    auto& environment = (result.nodes = std::move(machines.nodes)).front();
    install::Downloads downloads(request.network, environment);
    const auto readiness = diagnose::check_readiness(environment, goal.package(), request.policy.force, knowledge);

    // The lists are refreshed only if an install really has to choose from them.
    index::Sources sources(request.wheels.sources, downloads.network, knowledge, result.nodes,
                           workplace.index_finder(environment, downloads.network));
    if (readiness.may_install) sources.refresh_on_demand(index::Refresh::when_stale);
    const auto wheels = sources.supply();
    if (!goal.wheel && !goal.from_source && is_ordinary(goal.package(), environment, wheels, knowledge)) return false;
    install::Progress progress{.findings = readiness.findings};
    const auto report = [&] {
        sources.refresh_on_demand(index::Refresh::none);
        append(progress.findings, sources.findings());
        result.choice = std::move(progress.choice);
        result.advice =
            plan::advise(diagnose::in_order(progress.findings), {.nodes = result.nodes,
                                                                 .knowledge = knowledge,
                                                                 .wheels = wheels,
                                                                 .choice = result.choice ? &*result.choice : nullptr});
        result.shows_plan = progress.plan.has_value();
        if (progress.plan) result.advice.plan = *progress.plan;
        if (result.exit == Exit::no && result.choice && result.choice->ranking.fitting.empty() && !goal.from_source) {
            offer_other_torch(request, progress.findings, wheels, knowledge, result);
        }
    };
    if (!target || !readiness.may_install) {
        // With no CUDA torch nothing can be chosen, and the empty choice brings the suggestions of one.
        if (!goal.wheel && !match::can_match(environment, goal.package(), knowledge)) {
            progress.choice = match::choose(wheels, result.nodes, goal.query, knowledge);
        }
        result.exit = Exit::no;
        report();
        return true;
    }

    const auto installer = workplace.installer_for(*environment.python, downloads.network, request.wheels.sources);
    try {
        auto ending = install::run({.goal = goal,
                                    .policy = request.policy,
                                    .machine = *machines.here,
                                    .environment = environment,
                                    .target = *target,
                                    .installer = installer,
                                    .downloads = downloads,
                                    .wheels = wheels,
                                    .knowledge = knowledge},
                                   progress);
        ending.follows_recovery = *result.changed;
        if (ending.is_failure()) result.exit = Exit::no;
        if (ending.kind == install::Conclusion::Kind::installed) {
            result.installed = ending.installed;
            result.changed = true;
        }
        result.ending = std::move(ending);
        if (progress.choice && !request.wheels.sources.no_publishers)
            keep_up_with_torch(sources, downloads.network, knowledge);
    } catch (const Error&) {
        report();
        throw;
    }
    report();
    return true;
}

void recover_and_install(const InstallRequest& request, const Knowledge& knowledge, Result& result) {
    const auto& wanted = request.wanted;
    const bool builds_one =
        request.from_source && wanted.arguments.size() == 1 && wanted.files.empty() && !wanted.change_torch;
    // The arguments are read first, so that a mistake in them need not wait for the lock.
    const auto goal = builds_one || is_one_package(wanted, request.wheels, knowledge)
                          ? std::optional(read_goal(request, knowledge))
                          : std::nullopt;
    std::optional<StackRequest> asked;
    if (!goal) asked.emplace(wanted, request.wheels, request.network, knowledge);
    const Workplace workplace(request.machine, request.policy, knowledge);
    workplace.recover(result);
    if (goal && install_one(request, *goal, workplace, knowledge, result)) return;
    if (!asked) asked.emplace(wanted, request.wheels, request.network, knowledge);
    install_stack(request, *asked, workplace, knowledge, result);
}

}  // namespace

void run(const InstallRequest& request, const Knowledge& knowledge, Result& result) {
    naming_recovery(request.machine, result,
                    [&] { (request.recover ? recover_only : recover_and_install)(request, knowledge, result); });
}

}  // namespace fa_doctor::commands
