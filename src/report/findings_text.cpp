#include <fmt/core.h>

#include "fa_doctor/report/page.hpp"
#include "fa_doctor/report/wording.hpp"

namespace fa_doctor::report {
namespace {

void write_evidence(Page& page, const Finding& finding) {
    if (const auto& seen = finding.sighting) {
        page.prose(fmt::format("at line {}{}{}", seen->line,
                               seen->count > 1 ? fmt::format(", {} times in all", seen->count) : "",
                               finding.package.empty() ? "" : "; it concerns " + finding.package),
                   2);
    }
    for (const auto& line : finding.evidence) page.prose(page.style().verbose ? line : text::shortened(line, 400), 2);
    if (!finding.blocks.empty()) {
        page.prose("it keeps " + text::join(finding.blocks, ", ") + " from being built or loaded", 2);
    }
}

void write_finding(Page& page, const Finding& finding, const plan::Fix* fix, const Environment& machine,
                   const Launch& launch) {
    const auto severity = finding.severity;
    const auto ink = severity == Severity::error ? Ink::red : severity == Severity::warning ? Ink::yellow : Ink::blue;
    page.gap();
    page.prose(fmt::format("{}  [{}]", finding.summary, to_string(finding.code)), 0,
               std::string(to_string(severity)) + ":", ink);
    const bool has_evidence = finding.sighting || !finding.evidence.empty() || !finding.blocks.empty();
    if (severity == Severity::note && (has_evidence || fix != nullptr) && !page.has_room_for(Detail::of_notes)) return;
    if (has_evidence && (severity != Severity::warning || page.has_room_for(Detail::of_warnings)))
        write_evidence(page, finding);
    if (fix != nullptr) write_fix(page, *fix, machine, launch, 2, "fix:");
}

}  // namespace

void write_command(Page& page, const Command& command, const Environment& machine, const Launch& launch,
                   size_t indent) {
    page.command(shell_words(command, machine, launch, shell_for(command, machine, launch)), indent);
}

void write_fix(Page& page, const plan::Fix& fix, const Environment& machine, const Launch& launch, size_t indent,
               std::string_view lead) {
    const auto worded = word_fix(fix, machine, launch);
    page.prose(worded.summary, indent, lead, Ink::green);
    for (const auto& step : fix.steps) {
        if (step.command) write_command(page, *step.command, machine, launch, indent + 2);
    }
    if (!worded.powershell.empty()) page.prose("or, in PowerShell:", indent);
    for (const auto& command : worded.powershell) page.verbatim(command, indent + 2);
}

void write_findings(Page& page, const commands::Result& result, const Launch& launch, const plan::NextStep* next) {
    const auto& findings = result.advice.findings;
    for (size_t index = 0; index < findings.size(); ++index) {
        const auto& [finding, fix] = findings[index];
        if (page.style().quiet && finding.severity != Severity::error) continue;
        if (finding.severity == Severity::note && !page.has_room_for(Detail::notes)) continue;
        const bool is_change_of_torch = ends_as(result, commands::PlanEnding::Kind::needs_other_torch) &&
                                        std::ranges::count(fix.steps, "torch", &Step::package) > 0;
        const bool is_in_plan =
            is_change_of_torch ||
            (result.command == "fix" && (fix.is_automatic || !fix.steps.empty()) && finding.severity != Severity::note);
        const bool is_next = next != nullptr && has(next->findings, index) && !page.style().verbose;
        const bool may_wait = finding.severity == Severity::warning && next != nullptr;
        const bool shows_fix = !fix.summary.empty() && !is_in_plan && !is_next &&
                               (!may_wait || page.has_room_for(Detail::fixes_of_warnings));
        write_finding(page, finding, shows_fix ? &fix : nullptr, machine_of(result, finding.node), launch);
    }
}

}  // namespace fa_doctor::report
