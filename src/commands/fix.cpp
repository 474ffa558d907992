#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/diagnose/weighing.hpp"
#include "fa_doctor/plan/assembly.hpp"

namespace fa_doctor::commands {
namespace {

/// Every extension is probed, since a change must harm none, but only those in scope are to be mended.
Findings faults_in_scope(Environment environment, const diagnose::Scope& scope, const Catalog& catalog) {
    std::erase_if(environment.packages, [&](const auto& entry) {
        return !scope.includes(entry.first) && !catalog.packages.is_always_checked(entry.first);
    });
    const std::vector nodes{std::move(environment)};
    return examine(nodes, fitted_to(scope, nodes, catalog), catalog);
}

class Fixing {
public:
    using Kind = PlanEnding::Kind;

    Fixing(const FixRequest& options, const Catalog& catalog, Result& result)
        : options_(options),
          catalog_(catalog),
          result_(result),
          scope_(scope_of(options.packages, options.packages, options.packages.empty(), catalog)),
          locked_(options.machine, options.policy.dry_run, catalog) {}

    void run() {
        if (locked_.has_unfinished_install()) {
            result_.advice.plan.steps = {
                {.action = Step::Action::replace, .why = "an install was cut short: put back what it replaced"}};
            result_.shows_plan = true;
            if (!has_consent()) return;
            locked_.recover(result_);
        }
        auto depth = depth_for(scope_);
        depth.all_extensions = depth.suspects = true;
        auto machines = find_machines(options_.machine, depth, catalog_);
        const auto& nodes = machines.nodes;
        result_.nodes = nodes;
        findings_ = faults_in_scope(nodes.front(), scope_, catalog_);
        const auto repairs = [&] {
            plan::Request all;
            for (const auto& finding : findings_)
                all.add(plan::request_for(finding, scope_.named, nodes.front(), catalog_));
            return all;
        };
        const bool has_work = locked_.target && !repairs().empty();
        Pipeline pipeline(machines, {},
                          {.machine = options_.machine,
                           .wheels = options_.wheels,
                           .network = options_.network,
                           .policy = options_.policy,
                           .reads_settings = has_work,
                           .locked = &locked_},
                          catalog_);
        if (!has_work) return report({.kind = Kind::nothing_to_do, .plan = {.after = nodes.front()}}, pipeline);

        auto request = pipeline.request();
        request.add(repairs());
        const auto select = [&](const plan::Request& asked, plan::TorchPolicy policy) {
            return plan::select_repair(findings_, scope_.named, asked, policy, nodes, pipeline.sources().wheels,
                                       catalog_)
                .selection;
        };
        const auto diagnose_all = [&](const Environment& node) {
            return faults_in_scope(node, {.is_all_installed = true}, catalog_);
        };
        const auto agree = [&](const Progress& planned) {
            report(planned, pipeline);
            return has_consent();
        };
        const auto progress = pipeline.carry_out(
            request,
            {.policy = pipeline.torch_policy(request, options_.change_torch), .select = select, .allows_part = true},
            depth, scope_.named.empty() ? findings_ : diagnose_all(nodes.front()), diagnose_all, agree, result_);
        if (progress.kind != Kind::declined) report(progress, pipeline);
    }

private:
    void report(const Progress& progress, Pipeline& pipeline) {
        auto& found = pipeline.sources();
        found.sources.refresh_on_demand(index::Refresh::none);
        if (progress.after) result_.nodes = {*progress.after};
        auto findings = progress.after ? faults_in_scope(*progress.after, scope_, catalog_) : findings_;
        append(findings, progress.findings);
        append(findings, found.findings());
        // What has been tried is not offered as automatic again.
        const bool is_to_come = progress.kind == Kind::planned || progress.kind == Kind::needs_other_torch;
        const auto repair = is_to_come ? plan::Repair{.named = scope_.named,
                                                      .request = progress.resolved.request,
                                                      .selection = progress.resolved.selection}
                                       : plan::Repair();
        auto& advice = result_.advice =
            plan::advise(diagnose::in_order(findings),
                         {.nodes = result_.nodes, .catalog = catalog_, .wheels = found.wheels, .repair = &repair});
        const bool has_failed = progress.kind == Kind::refused || progress.kind == Kind::undone;
        advice.plan =
            plan::with_manual_steps(progress.plan, has_failed ? std::vector<plan::AdvisedFinding>() : advice.findings);
        advice.plan.complete = advice.plan.complete && !has_failed;
        result_.shows_plan = true;
        result_.exit = has_failed || progress.kind == Kind::needs_other_torch || plan::leaves_an_error(advice.findings)
                           ? Exit::no
                           : Exit::ok;
        result_.ending = PlanEnding{.kind = progress.kind, .next = advice.fix_command, .imported = progress.imported};
        found.sources.refresh_on_demand(index::Refresh::when_stale);
    }

    bool has_consent() {
        if (options_.yes || (options_.confirm && options_.confirm(result_.advice.plan))) return true;
        result_.exit = Exit::no;
        result_.ending = PlanEnding{.kind = options_.confirm ? Kind::declined : Kind::needs_consent};
        if (options_.confirm) return false;
        Strings words{"fix"};
        append(words, options_.packages);
        append(words, options_.change_torch ? Strings{"--change-torch", "--yes"} : Strings{"--yes"});
        throw usage_error("nothing was changed, since there is no terminal to ask on. To carry out the plan, run")
            .with(make_command(Command::Tool::doctor, words));
    }

    const FixRequest& options_;
    const Catalog& catalog_;
    Result& result_;
    diagnose::Scope scope_;
    LockedEnvironment locked_;
    Findings findings_;
};

}  // namespace

void run(const FixRequest& request, const Catalog& catalog, Result& result) {
    with_recovery_hint(request.machine, result, [&] { Fixing(request, catalog, result).run(); });
}

}  // namespace fa_doctor::commands
