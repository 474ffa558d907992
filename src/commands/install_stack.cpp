#include "fa_doctor/commands/install_stack.hpp"

#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/transaction/origin.hpp"

namespace fa_doctor::commands {
namespace {

using Ended = StackEnding::Kind;

const probe::Depth whole_stack{.toolchain = true, .binaries = true, .all_extensions = true, .suspects = true};

Findings diagnose_all(const Environment& environment, const Knowledge& knowledge) {
    return examine({environment}, {.is_all_installed = true, .leaves_out_default = true}, knowledge);
}

/// An installed copy that does not work is replaced, as it is where it is the only package asked for.
plan::Request wishes_of(const InstallRequest& request, const StackRequest& asked, const std::vector<Environment>& nodes,
                        const Findings& faults, const Knowledge& knowledge) {
    auto wishes = asked.wishes_for(nodes);
    wishes.upgrade = request.policy.upgrade;
    plan::Request repairs;
    for (const auto& fault : faults) {
        if (wishes.find(fault.package) != nullptr && fault.package != "torch")
            repairs.add(plan::request_for(fault, {}, nodes.front(), knowledge));
    }
    for (auto& wish : wishes.packages) {
        wish.may_compile = request.from_source;
        if (const auto* repair = repairs.find(wish.package()); repair != nullptr && !repair->is_optional)
            wish.reinstall = repair->reinstall;
        const bool takes_newest = request.policy.upgrade && !plan::is_chosen_here(wish.package(), knowledge);
        if ((request.policy.reinstall || takes_newest) && wish.package() != "torch")
            wish.reinstall = plan::Reinstall::always;
    }
    return wishes;
}

/// A wheel that was named by its place is there already if `pip freeze` would give that place.
void drop_places_that_are_installed(plan::Request& wishes, const probe::Machine& machine) {
    for (auto& wish : wishes.packages) {
        const auto* installed = probe::find_distribution(machine.distributions, wish.package());
        if (installed == nullptr || !wish.wheel || wish.reinstall != plan::Reinstall::never ||
            !install::is_installed_from(*installed, *wish.wheel))
            continue;
        wish.requirement.url.clear();
        wish.requirement.specifier = Specifier("==" + installed->version().str());
    }
}

}  // namespace

std::optional<plan::Selection> stack_with_other_torch(const InstallRequest& request, const StackRequest& asked,
                                                      const match::WheelSupply& wheels, const Knowledge& knowledge) {
    const auto nodes = find_machines(request.machine, whole_stack, knowledge).nodes;
    if (!nodes.front().python) return std::nullopt;
    const auto wishes = wishes_of(request, asked, nodes, diagnose_all(nodes.front(), knowledge), knowledge);
    auto stack = plan::select_packages(wishes, plan::TorchPolicy::may_change, nodes, wheels, knowledge);
    return stack.torch && stack.is_complete() ? std::optional(std::move(stack)) : std::nullopt;
}

void install_stack(const InstallRequest& request, const StackRequest& asked, const Workplace& workplace,
                   const Knowledge& knowledge, Result& result) {
    auto machines = find_machines(request.machine, whole_stack, knowledge);
    const auto nodes = result.nodes = std::move(machines.nodes);
    const auto& environment = nodes.front();
    install::Downloads downloads(asked.network, environment);
    StackSources found(asked.wheels, downloads.network, nodes, workplace.index_finder(environment, downloads.network),
                       asked.from_files, knowledge);
    const auto end = [&](const plan::Selection& stack, Findings findings, Ended kind) {
        found.sources.refresh_on_demand(index::Refresh::none);
        append(findings, found.findings());
        report_stack(stack, findings, found.wheels, knowledge, result);
        result.ending = StackEnding{.kind = kind};
        if (kind == Ended::needs_other_torch)
            result.ending =
                StackEnding{.kind = kind, .next = make_command(Command::Tool::doctor, asked.install_words(true))};
        if (kind != Ended::planned && kind != Ended::nothing_to_do && kind != Ended::done) result.exit = Exit::no;
    };
    if (!workplace.target) return end({}, diagnose::check_plan_foundations(environment, {}, knowledge), Ended::refused);

    const auto faults = diagnose_all(environment, knowledge);
    auto wishes = wishes_of(request, asked, nodes, faults, knowledge);
    drop_places_that_are_installed(wishes, *machines.here);
    found.refresh(wishes, index::Refresh::when_stale);
    found.keep_to_what_is_at_hand(wishes);
    const auto installer =
        workplace.installer_for(*environment.python, downloads.network, asked.wheels.sources, asked.from_files);
    append(wishes.constraints, install::as_limits(installer.constraints(environment)));
    const auto policy = asked.policy_for(wishes, nodes);
    auto stack = plan::select_packages(wishes, policy, nodes, found.wheels, knowledge);
    if (!stack.is_complete()) {
        const auto other = plan::select_packages(wishes, plan::TorchPolicy::may_change, nodes, found.wheels, knowledge);
        if (other.is_complete())
            return end(other, plan::explain_unmet(stack, {}, policy, nodes, found.wheels, knowledge),
                       Ended::needs_other_torch);
        return end(other,
                   plan::explain_unmet(other, wishes, plan::TorchPolicy::may_change, nodes, found.wheels, knowledge),
                   Ended::refused);
    }
    auto [may_install, findings] = diagnose::check_readiness(
        stack.nodes.front(), plan::tied_packages(wishes, knowledge), request.policy.force, knowledge);
    if (!may_install) return end(stack, findings, Ended::refused);

    const install::StackJob job{.wishes = wishes,
                                .torch_policy = policy,
                                .policy = request.policy,
                                .machine = *machines.here,
                                .depth = whole_stack,
                                .nodes = nodes,
                                .findings = faults,
                                .target = *workplace.target,
                                .installer = installer,
                                .downloads = downloads,
                                .wheels = found.wheels,
                                .knowledge = knowledge,
                                .diagnose = [&](const Environment& staged) { return diagnose_all(staged, knowledge); }};
    if (request.policy.dry_run) {
        append(findings, install::vet_without_download(stack, job));
        return end(stack, findings,
                   has_severity(findings, Severity::error) ? Ended::refused
                   : stack.changes_anything()              ? Ended::planned
                                                           : Ended::nothing_to_do);
    }
    report_stack(stack, findings, found.wheels, knowledge, result);  // to be shown if the work fails
    const auto outcome = carry_out(stack, job, findings, result);
    const auto kind = std::get<StackEnding>(result.ending).kind;
    if (outcome.after) {
        result.nodes = {*outcome.after};
        append(findings, diagnose::about_installed(diagnose_all(*outcome.after, knowledge), outcome.plan.steps));
    }
    end({}, findings, kind);
    result.advice.plan = outcome.plan;
    result.advice.plan.complete = kind != Ended::refused && kind != Ended::undone;
}

}  // namespace fa_doctor::commands
