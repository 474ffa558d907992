#include "fa_doctor/report/annotations.hpp"
#include "fa_doctor/report/page.hpp"
#include "fa_doctor/report/snippets.hpp"
#include "fa_doctor/report/wording.hpp"

namespace fa_doctor::report {
namespace {

// A terminal of 80 by 24 then shows the command that was typed, the report and the next prompt.
constexpr size_t usual_width = 80;
constexpr size_t most_rows = 22;

void write_lists(Page& page, const commands::Result& result) {
    std::vector<Strings> rows;
    if (result.sources) {
        rows.push_back({"wheels", "as of", "state", "source"});
        for (const auto& source : *result.sources) {
            rows.push_back({std::to_string(source.wheels), source.date, source.state, source.name});
        }
    }
    for (const auto& file : result.files.value_or(std::vector<net::StoredFile>())) {
        rows.push_back(
            {text::byte_count(file.size), file.path + (file.path.ends_with("/part") ? " (unfinished)" : "")});
    }
    if (rows.empty()) return;
    page.gap();
    page.table(rows);
}

bool waits_for_consent(const commands::Result& result) {
    return ends_as(result, commands::PlanEnding::Kind::needs_consent);
}

/// A log's only finding is its own verdict, and its fix is the next step. For a known machine there may be a shorter
/// one.
bool is_one_finding(const commands::Result& result) {
    return result.command == "explain" && result.exit == Exit::ok && result.advice.findings.size() == 1 &&
           !result.choice && result.nodes.empty();
}

Page report_of(const commands::Result& result, const Launch& launch, const Style& style, size_t details_left_out) {
    Page page(style, details_left_out);
    if (result.history) return write_history(page, *result.history), page;
    const bool has_verdict = (!result.error || waits_for_consent(result)) && !is_one_finding(result);
    const auto* next = has_verdict && !style.quiet ? next_step_of(result) : nullptr;
    if (result.exit != Exit::usage || waits_for_consent(result)) {
        if (!result.nodes.empty() && !style.quiet && has(Strings{"check", "match", "plan"}, result.command)) {
            write_environment(page, result.nodes);
        }
        if (result.judgement) write_judgement(page, *result.judgement);
        write_findings(page, result, launch, next);
        if (result.choice && !result.error) write_choice(page, result, launch, next);
        if (!style.quiet) write_lists(page, result);
    }
    if (has_verdict) write_verdict(page, result, launch);
    if (next != nullptr) write_fix(page, next->fix, machine_of(result, next->node), launch, 0, "Next:");
    return page;
}

/// Measured at one width and under one program name, so that a report says the same on every terminal and in a file.
/// Only a command that can be run again with -v leaves anything out.
size_t details_to_leave_out(const commands::Result& result, Launch launch, const Style& style) {
    launch.program = "fa-doctor";
    const bool can_be_shortened = (has(Strings{"check", "match", "plan", "explain"}, result.command) ||
                                   ends_as(result, commands::PlanEnding::Kind::needs_other_torch)) &&
                                  !result.lists_candidates && !style.verbose && !style.quiet;
    size_t count = 0;
    while (can_be_shortened && count < kinds_of_detail &&
           report_of(result, launch, {.width = usual_width}, count).rows() > most_rows) {
        ++count;
    }
    return count;
}

}  // namespace

Text as_text(const commands::Result& result, const Launch& launch, const Style& style) {
    if (result.as_annotations) return {.out = as_annotations(result, launch)};
    Page out(style);
    Page err({.color = style.color, .width = style.width});
    if (result.snippet_format == commands::SnippetFormat::none) {
        out = report_of(result, launch, style, details_to_leave_out(result, launch, style));
    } else {
        const auto snippet = snippet_of(result);
        for (const auto line : text::split(snippet, '\n')) out.verbatim(line);
        write_findings(err, result, launch, nullptr);
    }
    if (const auto& error = result.error) {
        err.prose(std::string(error->what()) + (error->command ? ":" : ""), 0, "error:", Ink::red);
        if (error->command) write_command(err, *error->command, machine_of(result), launch, 2);
    }
    return {.out = out.text(), .err = err.text()};
}

}  // namespace fa_doctor::report
