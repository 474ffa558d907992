#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/consent.hpp"
#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/history.hpp"
#include "fa_doctor/commands/subject.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/diagnose/weighing.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::commands {
namespace {

/// Every extension is probed, since a change must harm none, but only those in scope are to be mended.
Findings faults_in_scope(Environment environment, const diagnose::Scope& scope, const Catalog& catalog) {
    std::erase_if(environment.packages, [&](const auto& entry) {
        return !scope.includes(entry.first) && !catalog.packages.is_always_checked(entry.first);
    });
    std::erase_if(environment.imports, [&](const TriedImport& each) { return !scope.includes(each.target.package); });
    const std::vector nodes{std::move(environment)};
    return examine(nodes, fitted_to(scope, nodes, catalog), catalog);
}

/// What is known without a real import.
Findings static_faults(Environment environment, const Catalog& catalog) {
    environment.imports.clear();
    for (auto& [name, package] : environment.packages) package.trial.reset();
    return faults_in_scope(std::move(environment), {.is_all_installed = true}, catalog);
}

/// A command that starts with an interpreter names its environment.
MachineOptions machine_for(const FixRequest& options) {
    auto machine = options.machine;
    if (machine.python.empty() && !options.command.empty() &&
        text::file_name(options.command.front()).starts_with("python"))
        machine.python = sys::which(options.command.front()).value_or("");
    return machine;
}

/// A command's arguments may hold a token, so only its program is recorded.
Strings words_for_history(const FixRequest& options) {
    Strings words{"fix"};
    append(words, options.packages);
    if (!options.log.empty()) append(words, {"--log", options.log});
    if (!options.command.empty()) append(words, {"--", std::string(text::file_name(options.command.front()))});
    return words;
}

/// Goes round: see what fails, repair what has a known remedy, else search for versions. Each round keeps one change.
class Fixing {
public:
    using Kind = PlanEnding::Kind;

    Fixing(const FixRequest& options, const Catalog& catalog, Result& result)
        : options_(options),
          machine_(machine_for(options)),
          catalog_(catalog),
          result_(result),
          recorder_(words_for_history(options)) {
        auto packages = options.packages;
        const auto paths = take_paths(packages);
        if (int{!options.packages.empty()} + int{!options.command.empty()} + int{!options.log.empty()} > 1)
            throw usage_error("`fix` takes packages and paths, or --log, or a command after --; not two of these");
        scope_ = scope_of(packages, packages, packages.empty(), catalog);
        subject_ = !options.command.empty() ? command_subject(options.command, catalog)
                   : !options.log.empty()   ? log_subject(options.log, catalog)
                                            : imports_subject(scope_, paths, catalog);
        depth_ = depth_for(scope_);
        depth_.all_extensions = depth_.suspects = true;
        locked_.emplace(machine_, options.policy.dry_run, catalog);
    }

    void run() {
        if (!recover_with_consent(*locked_, options_, again(options_.change_torch, true), result_)) return;
        while (run_round()) {
        }
    }

private:
    /// Returns whether it kept a change.
    bool run_round() {
        auto machines = find_machines(machine_, depth_, catalog_);
        auto& environment = machines.nodes.front();
        if (kept_.after) environment = *kept_.after;
        result_.nodes = machines.nodes;
        const auto troubles = machines.here && machines.here->interpreter
                                  ? subject_->observe(*machines.here, environment)
                                  : std::vector<Trouble>();
        result_.nodes = machines.nodes;
        findings_ = findings_of(troubles, environment);

        plan::Request repairs;
        Findings to_repair;
        for (const auto& finding : findings_) {
            const auto request = plan::request_for(finding, scope_.named, environment, catalog_);
            if (request.empty() || has(repairs_tried_, finding.summary)) continue;
            repairs.add(request);
            to_repair.push_back(finding);
        }
        const auto is_curable = [&](const Trouble& each) {
            const auto& trial = each.tried.trial;
            return explain::is_curable(trial, environment, catalog_) ||
                   (!each.needs_evidence && (trial.failure->refusal || trial.failure->hints_at_skew()));
        };
        const auto put_back = [&](const Trouble& each) {
            const bool may_help = !each.needs_evidence && (is_curable(each) || each.tried.trial.failure->is_in_import);
            return may_help ? earlier_versions(each.tried, *machines.here) : std::vector<cure::Cure>();
        };
        auto curable = troubles;
        std::erase_if(curable, [&](const Trouble& each) { return !is_curable(each) && put_back(each).empty(); });
        const bool has_work = locked_->target && (!repairs.empty() || !curable.empty());
        Pipeline pipeline(machines, {},
                          {.machine = machine_,
                           .wheels = options_.wheels,
                           .network = options_.network,
                           .policy = options_.policy,
                           .reads_settings = has_work,
                           .locked = &*locked_,
                           .recorder = &recorder_},
                          catalog_);
        Progress progress{.kind = Kind::nothing_to_do, .plan = {.after = environment}};
        const bool is_well = troubles.empty() && !has_work && !has_severity(findings_, Severity::error);
        if (is_well && locked_->target && options_.log.empty() && !options_.policy.dry_run) {
            recorder_.record_working(*machines.here, environment.imports);
            append(findings_, recorder_.notes);
        }
        report(progress, pipeline);  // in case the work ends in an error
        if (!has_work) return false;
        may_search_ = !curable.empty();
        Judges judges{
            .depth = depth_,
            .faults = static_faults(environment, catalog_),
            .diagnose = [this](const Environment& node) { return static_faults(node, catalog_); },
            .agree = [&](const Progress& planned) { return has_agreed_ || (report(planned, pipeline), asks()); }};
        const Trouble* mended = troubles.empty() || subject_->covers_environment() ? nullptr : &troubles.front();
        if (!repairs.empty()) progress = repair(repairs, to_repair, mended, judges, pipeline, machines.nodes);
        if (has(std::array{Kind::nothing_to_do, Kind::needs_other_torch, Kind::refused, Kind::undone}, progress.kind)) {
            Search search(pipeline, {.request = pipeline.request(), .selector = {.allows_part = true}}, judges,
                          trials_left_, catalog_, result_);
            for (const auto& trouble : curable) {
                const auto cause = trouble.tried.trial.failure->cause();
                if (has(causes_searched_, cause) || !is_worth_searching(*trouble.tried.trial.failure, environment))
                    continue;
                auto found = search.mend(trouble, {*machines.here, pipeline.environment()},
                                         {.cures = put_back(trouble), .are_all = !is_curable(trouble)});
                if (found) {
                    progress = std::move(*found);
                    mended = &trouble;
                    break;
                }
                causes_searched_.push_back(cause);
                append(tried_in_vain_, std::exchange(search.tried, {}));
            }
        }
        if (progress.kind == Kind::done) {
            if (mended != nullptr) subject_->note_mended(*mended);
            keep(std::move(progress));
            return true;
        }
        // A warning that only another torch would settle takes nothing from the repairs that were made.
        if (progress.kind == Kind::needs_other_torch && kept_.after && !has_severity(findings_, Severity::error))
            progress = {.kind = Kind::nothing_to_do};
        if (progress.kind != Kind::declined) report(progress, pipeline);
        return false;
    }

    Findings findings_of(const std::vector<Trouble>& troubles, const Environment& environment) const {
        auto findings = subject_->findings;
        if (subject_->covers_environment() || !environment.python)
            append(findings, faults_in_scope(environment, scope_, catalog_));
        for (const auto& trouble : subject_->covers_environment() ? std::vector<Trouble>() : troubles) {
            auto faults = diagnose::bearing_on(static_faults(environment, catalog_), *trouble.tried.trial.failure);
            auto own = explain::findings_of(trouble.tried, environment, catalog_);
            if (!faults.empty() && has_code(own, Code::command_failed) && !repairs_tried_.empty()) faults.clear();
            // What the files show of a fault says more than its message does.
            std::erase_if(own, [&](const Finding& each) {
                const auto is_same = [&](const Finding& fault) {
                    return fault.code == each.code && fault.package == each.package && each.code != Code::package_pin;
                };
                return each.code == Code::command_failed ? !faults.empty() : std::ranges::any_of(faults, is_same);
            });
            append(findings, own);
            for (auto& fault : faults) {
                if (std::ranges::count(findings, fault.summary, &Finding::summary) == 0)
                    findings.push_back(std::move(fault));
            }
        }
        return findings;
    }

    /// Other versions of Python code cannot mend a library that does not load.
    bool is_worth_searching(const Failure& failure, const Environment& environment) const {
        if (failure.owner == "torch") return environment.torch && !environment.torch->failure;
        // A served package's builds have all been weighed by the repair.
        const auto* owner = catalog_.packages.has_wheels(failure.owner) ? environment.package(failure.owner) : nullptr;
        return owner == nullptr || std::ranges::none_of(owner->libraries, [](const LibraryReport& each) {
                   return each.required && each.is_broken();
               });
    }

    /// Carries out the remedies that the findings have. For a trouble of the user's, that must get it further.
    Progress repair(const plan::Request& repairs, const Findings& findings, const Trouble* trouble, Judges judges,
                    Pipeline& pipeline, const std::vector<Environment>& nodes) {
        for (const auto& finding : findings) repairs_tried_.push_back(finding.summary);
        auto request = pipeline.request();
        request.add(repairs);
        const auto select = [&](const plan::Request& asked, plan::TorchPolicy policy) {
            return plan::select_repair(findings, scope_.named, asked, policy, nodes, pipeline.sources().wheels,
                                       catalog_)
                .selection;
        };
        append(judges.faults, findings);
        if (trouble != nullptr && trouble->can_prove()) {
            judges.prove = [trouble](const probe::Machine& after, Environment& environment) {
                const auto failed = trouble->proof(after, environment, {});
                return !failed || failed->failure->cause() != trouble->tried.trial.failure->cause();
            };
        }
        return pipeline.carry_out(
            request,
            {.policy = pipeline.torch_policy(request, options_.change_torch), .select = select, .allows_part = true},
            judges, result_);
    }

    void keep(Progress progress) {
        plan::merge_steps(kept_.plan.steps, progress.plan.steps);
        append(kept_.plan.commands, progress.plan.commands);
        kept_.plan.is_resolved = true;
        kept_.plan.changes_torch = kept_.plan.changes_torch || progress.plan.changes_torch;
        kept_.plan.after = std::move(progress.plan.after);
        kept_.after = std::move(progress.after);
        // What still fails to import is found out afresh in the next round.
        for (auto& finding : progress.findings) {
            const auto is_its = [&](const TriedImport& each) {
                const auto own =
                    each.trial.has_failed() ? explain::findings_of(each, *kept_.after, catalog_) : Findings();
                return std::ranges::count(own, finding.summary, &Finding::summary) > 0;
            };
            if (std::ranges::none_of(progress.imports, is_its)) kept_.findings.push_back(std::move(finding));
        }
        result_.installed = plan::installed_by(kept_.plan.steps, *kept_.after);
    }

    /// Tells of the changes that were kept, or else of how far `last` got.
    void report(const Progress& last, Pipeline& pipeline) {
        auto& found = pipeline.sources();
        found.sources.refresh_on_demand(index::Refresh::none);
        // What has been tried is not offered as automatic again.
        const bool is_to_come = last.kind == Kind::planned || last.kind == Kind::needs_other_torch;
        const bool shows_last = !kept_.after || is_to_come;
        const auto kind = shows_last ? last.kind : Kind::done;
        auto findings =
            is_to_come ? findings_ : diagnose::after_search(findings_, tried_in_vain_, options_.network.offline);
        append(findings, kept_.findings);
        append(findings, last.findings);
        append(findings, found.findings());
        const auto repair = is_to_come ? plan::Repair{.named = options_.packages,
                                                      .request = last.resolved.request,
                                                      .selection = last.resolved.selection,
                                                      .will_search = true}
                                       : plan::Repair();
        auto& advice = result_.advice =
            plan::advise(diagnose::in_order(findings),
                         {.nodes = result_.nodes, .catalog = catalog_, .wheels = found.wheels, .repair = &repair});
        const bool has_failed = kind == Kind::refused || kind == Kind::undone;
        advice.plan = plan::with_manual_steps(shows_last ? last.plan : kept_.plan,
                                              has_failed ? std::vector<plan::AdvisedFinding>() : advice.findings);
        advice.plan.complete = advice.plan.complete && !has_failed;
        result_.shows_plan = true;
        result_.imports = has_failed && !last.imports.empty() ? last.imports : result_.nodes.front().imports;
        const bool is_planned = kind == Kind::planned && !subject_->covers_environment();
        result_.exit =
            has_failed || kind == Kind::needs_other_torch || (!is_planned && plan::leaves_an_error(advice.findings))
                ? Exit::no
                : Exit::ok;
        auto next = advice.fix_command;
        if (is_to_come && !subject_->covers_environment())
            next = again(options_.change_torch || kind == Kind::needs_other_torch, false);
        result_.ending =
            PlanEnding{.kind = kind, .next = next, .program = subject_->ending(), .may_search = may_search_};
        found.sources.refresh_on_demand(index::Refresh::when_stale);
    }

    /// The same `fix`, to be run for real.
    Command again(bool changes_torch, bool says_yes) const {
        Strings words{"fix"};
        append(words, options_.packages);
        if (changes_torch) words.emplace_back("--change-torch");
        if (says_yes) words.emplace_back("--yes");
        if (!options_.log.empty()) append(words, {"--log", options_.log});
        if (!options_.command.empty()) words.emplace_back("--");
        append(words, options_.command);
        return make_command(Command::Tool::doctor, words);
    }

    bool asks() {
        const auto more = std::string(may_search_ ? note_on_search : "") +
                          (options_.command.empty() ? "" : " The command is run again, eight times at most.");
        return has_agreed_ =
                   has_consent(options_, std::string(text::trim(more)), again(options_.change_torch, true), result_);
    }

    const FixRequest& options_;
    MachineOptions machine_;
    const Catalog& catalog_;
    Result& result_;
    transaction::Recorder recorder_;
    diagnose::Scope scope_;
    probe::Depth depth_;
    std::unique_ptr<Subject> subject_;
    std::optional<LockedEnvironment> locked_;
    Findings findings_;  // of this round
    Progress kept_;      // all the rounds' changes as one
    Strings repairs_tried_;
    Strings causes_searched_;
    Strings tried_in_vain_;
    int trials_left_ = Search::most_trials;
    bool may_search_ = false;
    bool has_agreed_ = false;
};

}  // namespace

void run(const FixRequest& request, const Catalog& catalog, Result& result) {
    with_recovery_hint(request.machine, result, [&] { Fixing(request, catalog, result).run(); });
}

}  // namespace fa_doctor::commands
