#include "fa_doctor/explain/explain.hpp"

#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/plan/next_step.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/sys/text_input.hpp"

namespace fa_doctor::commands {
namespace {

/// The best wheel, where the log shows a fault that another wheel avoids and enough is known to choose one.
std::optional<match::MatchResult> wheel_to_name(const Findings& findings, const std::vector<Environment>& nodes,
                                                const match::CandidateProvider& wheels, const Catalog& catalog) {
    const auto cause = std::ranges::find_if(findings, [&](const Finding& finding) {
        return another_wheel_avoids(finding.code) && finding.severity != Severity::note &&
               catalog.packages.has_wheels(finding.package);
    });
    if (cause == findings.end() || !match::can_match(nodes.front(), cause->package, catalog)) return std::nullopt;
    auto choice = match::choose(wheels, nodes, make_query(cause->package, {}, catalog), catalog);
    return choice.chosen ? std::optional(std::move(choice)) : std::nullopt;
}

}  // namespace

void run(const ExplainRequest& request, const Catalog& catalog, Result& result) {
    const auto path = request.log.empty() ? "-" : request.log;
    if (path == "-" && has(request.machine.env_files, "-")) {
        throw usage_error("the log and --env cannot both come from standard input");
    }
    if (text::contains(path, ": ") && !sys::exists(path))
        throw usage_error("`explain` takes a file; for the text of an error, run it with no argument and paste that");
    sys::TextInput log(path);
    const diagnose::Scope everything{.is_all_installed = true};
    Machines machines;
    if (!request.machine.python.empty() || !request.machine.env_files.empty()) {
        machines = find_machines(request.machine, depth_for(everything), catalog);
        result.nodes = std::move(machines.nodes);
    }
    if (path == "-" && sys::is_terminal(sys::Stream::in)) {
        sys::log_info("Paste the error or log, then press Enter and Ctrl-D. (Or give a file: explain build.log)");
    }

    const explain::LogCatalog tables(catalog);
    explain::LogReader reader(tables);
    while (const auto block = log.read()) reader.feed(*block);
    auto explanation = reader.finish(result.nodes.empty() ? Environment() : result.nodes.front());
    auto& findings = explanation.findings;
    if (!has_severity(findings, Severity::warning)) {
        log.require_whole_text();
        result.exit = Exit::no;
        result.ending = NoKnownFailure{.lines = explanation.lines};
    }
    if (log.is_cut_short()) sys::log_info(log.name() + " is a gzip file that was cut short; what it holds was read");

    const std::vector nodes{explanation.machine};
    index::Sources sources({}, request.network, catalog, nodes);
    const auto wheels = sources.supply();
    result.choice = wheel_to_name(findings, nodes, wheels, catalog);
    append(findings, machines.findings);

    // Of a known machine, the plan is the one that `fix` would run, whatever part of its faults the log shows.
    const auto faults =
        result.nodes.empty() ? Findings() : examine(nodes, fitted_to(everything, nodes, catalog), catalog);
    const auto repair = plan::plan_repair(faults, {}, {}, plan::TorchPolicy::keep, nodes, wheels, catalog);
    // The findings keep the log's own order, which puts the root cause first.
    result.advice = plan::advise(findings, {.nodes = nodes,
                                            .catalog = catalog,
                                            .wheels = wheels,
                                            .choice = result.choice ? &*result.choice : nullptr,
                                            .repair = &repair,
                                            .log = path});
    result.shows_plan = repair.selection.changes_anything();
    if (result.shows_plan) result.advice.plan = plan::plan_of(repair.selection, nodes.front(), catalog);
    if (explanation.interpreter) result.advice.plan.after.python = *explanation.interpreter;
    if (result.exit == Exit::no) {
        result.advice.next = plan::next_command("look at the machine itself",
                                                make_command(Command::Tool::doctor_alone, {"check", "--run"}));
    }
}

}  // namespace fa_doctor::commands
