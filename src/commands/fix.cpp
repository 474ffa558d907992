#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/stacks.hpp"
#include "fa_doctor/commands/workplace.hpp"
#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/selection_plan.hpp"

namespace fa_doctor::commands {
namespace {

using Ended = StackEnding::Kind;

/// Every extension is probed, since a change must harm none, but only those in focus are to be mended.
Findings faults_in_focus(Environment environment, const diagnose::Focus& focus, const Knowledge& knowledge) {
    std::erase_if(environment.packages, [&](const auto& entry) {
        return !focus.includes(entry.first) && !knowledge.packages.is_always_checked(entry.first);
    });
    const std::vector nodes{std::move(environment)};
    return examine(nodes, fitted_to(focus, nodes, knowledge), knowledge);
}

class Fixing {
public:
    Fixing(const FixRequest& request, const Knowledge& knowledge, Result& result)
        : request_(request),
          knowledge_(knowledge),
          result_(result),
          focus_(focus_on(request.packages, request.packages, request.packages.empty(), knowledge)),
          workplace_(request.machine, request.policy, knowledge) {}

    void run() {
        if (workplace_.has_unfinished_install()) {
            result_.advice.plan.steps = {
                {.action = Step::Action::replace, .why = "an install was cut short: put back what it replaced"}};
            result_.shows_plan = true;
            if (!has_consent()) return;
            workplace_.recover(result_);
        }
        depth_ = depth_for(focus_);
        depth_.all_extensions = depth_.suspects = true;
        auto machines = find_machines(request_.machine, depth_, knowledge_);
        result_.nodes = std::move(machines.nodes);
        const auto& environment = result_.nodes.front();
        install::Downloads downloads(request_.network, environment);
        StackSources found(request_.wheels, downloads.network, result_.nodes,
                           workplace_.index_finder(environment, downloads.network), {}, knowledge_);
        auto findings = faults_in_focus(environment, focus_, knowledge_);
        if (!workplace_.target) return report(findings, {}, found, Ended::nothing_to_do);
        const auto repair = plan_repair(findings, found, downloads);
        if (!repair.selection.changes_anything()) return report(findings, repair, found, Ended::nothing_to_do);

        report(findings, repair, found, Ended::planned);
        if (repair.selection.torch && !request_.change_torch) return stop(Ended::needs_other_torch);
        if (!request_.policy.dry_run && !has_consent()) return;
        mend(repair, findings, *machines.here, found, downloads);
    }

private:
    plan::TorchPolicy torch_policy() const {
        return request_.change_torch ? plan::TorchPolicy::may_change : plan::TorchPolicy::keep;
    }

    plan::Repair plan_repair(const Findings& findings, StackSources& found, const install::Downloads& downloads) const {
        const auto& environment = result_.nodes.front();
        plan::Request wishes{.official_only = request_.wheels.official_only,
                             .require_hashes = request_.wheels.require_hashes};
        plan::Request needed;
        for (const auto& finding : findings)
            needed.add(plan::request_for(finding, focus_.named, environment, knowledge_));
        if (needed.empty()) return {};
        found.refresh(needed, index::Refresh::when_stale);
        found.keep_to_what_is_at_hand(wishes);
        const auto installer =
            workplace_.installer_for(*environment.python, downloads.network, request_.wheels.sources);
        wishes.constraints = install::as_limits(installer.constraints(environment));
        auto repair = plan::plan_repair(findings, focus_.named, std::move(wishes), torch_policy(), result_.nodes,
                                        found.wheels, knowledge_);
        found.sources.refresh_on_demand(index::Refresh::none);
        return repair;
    }

    void report(Findings findings, const plan::Repair& repair, const StackSources& found, Ended ending) {
        append(findings, found.findings());
        result_.advice =
            plan::advise(diagnose::in_order(findings),
                         {.nodes = result_.nodes, .knowledge = knowledge_, .wheels = found.wheels, .repair = &repair});
        result_.advice.plan = plan::with_manual_steps(
            plan::plan_of(repair.selection, result_.nodes.front(), knowledge_), result_.advice.findings);
        result_.shows_plan = true;
        result_.exit = plan::leaves_an_error(result_.advice.findings) ? Exit::no : Exit::ok;
        result_.ending = StackEnding{.kind = ending, .next = result_.advice.fix_command};
    }

    void stop(Ended ending) {
        result_.exit = Exit::no;
        result_.ending = StackEnding{.kind = ending, .next = result_.advice.fix_command};
    }

    bool has_consent() {
        if (request_.yes || (request_.confirm && request_.confirm(result_.advice.plan))) return true;
        stop(request_.confirm ? Ended::declined : Ended::needs_consent);
        if (request_.confirm) return false;
        Strings words{"fix"};
        append(words, request_.packages);
        append(words, request_.change_torch ? Strings{"--change-torch", "--yes"} : Strings{"--yes"});
        throw usage_error("nothing was changed, since there is no terminal to ask on. To carry out the plan, run")
            .with(make_command(Command::Tool::doctor, words));
    }

    void mend(plan::Repair repair, Findings findings, probe::Machine& machine, StackSources& found,
              const install::Downloads& downloads) {
        const auto diagnose_all = [&](const Environment& node) {
            return faults_in_focus(node, {.is_all_installed = true}, knowledge_);
        };
        const auto before = result_.nodes;
        const auto all_findings = focus_.named.empty() ? findings : diagnose_all(before.front());
        const auto installer =
            workplace_.installer_for(*before.front().python, downloads.network, request_.wheels.sources);
        const install::StackJob job{.wishes = repair.request,
                                    .torch_policy = torch_policy(),
                                    .policy = request_.policy,
                                    .machine = machine,
                                    .depth = depth_,
                                    .nodes = before,
                                    .findings = all_findings,
                                    .target = *workplace_.target,
                                    .installer = installer,
                                    .downloads = downloads,
                                    .wheels = found.wheels,
                                    .knowledge = knowledge_,
                                    .diagnose = diagnose_all,
                                    .confirm = request_.yes ? nullptr : request_.confirm};
        if (request_.policy.dry_run) {
            append(findings, install::vet_without_download(repair.selection, job));
            return report(findings, repair, found, Ended::planned);
        }
        found.sources.refresh_on_demand(index::Refresh::when_stale);
        Findings of_work;
        const auto outcome = carry_out(repair.selection, job, of_work, result_);
        found.sources.refresh_on_demand(index::Refresh::none);
        const auto ending = std::get<StackEnding>(result_.ending).kind;
        if (outcome.after) {
            result_.nodes = {*outcome.after};
            findings = faults_in_focus(*outcome.after, focus_, knowledge_);
        }
        append(findings, of_work);
        // What is still at fault has been tried, so none of it is offered as automatic again.
        report(findings, {}, found, ending);
        result_.advice.plan = plan::with_manual_steps(outcome.plan, outcome.after || ending == Ended::nothing_to_do
                                                                        ? result_.advice.findings
                                                                        : std::vector<plan::AdvisedFinding>());
        if (ending != Ended::done && ending != Ended::nothing_to_do) {
            result_.exit = Exit::no;
            result_.advice.plan.complete = ending == Ended::declined;
        }
    }

    const FixRequest& request_;
    const Knowledge& knowledge_;
    Result& result_;
    diagnose::Focus focus_;
    Workplace workplace_;
    probe::Depth depth_;
};

}  // namespace

void run(const FixRequest& request, const Knowledge& knowledge, Result& result) {
    naming_recovery(request.machine, result, [&] { Fixing(request, knowledge, result).run(); });
}

}  // namespace fa_doctor::commands
