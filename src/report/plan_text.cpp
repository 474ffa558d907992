#include <fmt/core.h>

#include <functional>
#include <utility>

#include "fa_doctor/report/page.hpp"
#include "fa_doctor/report/wording.hpp"

namespace fa_doctor::report {
namespace {

using Ended = commands::PlanEnding::Kind;

constexpr size_t most_rows_of_needs = 6;

bool is_manual(const Step& step) { return step.action == Step::Action::manual; }

std::string outcome_of(const Step& step) {
    if (step.action == Step::Action::remove) return "removed";
    const auto version = !step.to.empty() ? step.to : step.range;
    if (step.action == Step::Action::build) return version.empty() ? "compiled" : version + ", compiled";
    return !version.empty() ? version : step.url.empty() ? "any" : "its folder";
}

/// torch alone brings thirty packages. One row stands for those that only follow from the others.
std::vector<Strings> rows_of(const Steps& steps, bool verbose) {
    const auto needs = static_cast<size_t>(std::ranges::count_if(steps, &Step::is_dependency));
    const bool folds = !verbose && needs > most_rows_of_needs;
    std::vector<Strings> rows{{"package", "from", "to", "why"}};
    for (const auto& step : steps) {
        if (is_manual(step) || (folds && step.is_dependency)) continue;
        const auto name = step.package.empty() ? std::string(text::file_name(step.url)) : step.package;
        rows.push_back(name.empty() ? Strings{"", "", "", step.why}
                                    : Strings{name, step.from.empty() ? "-" : step.from, outcome_of(step), step.why});
    }
    if (folds) rows.push_back({fmt::format("{} more", needs), "", "", "they follow from those; -v lists them"});
    return rows;
}

std::string count_of(const Plan& plan) {
    const auto count = std::ranges::count_if(plan.steps, std::not_fn(is_manual));
    return fmt::format("{} package{}", count, count == 1 ? "" : "s");
}

std::string torch_sentence(const Plan& plan, const Environment& machine) {
    const auto& torch = plan.after.torch;
    if (!torch) return "";
    const auto label = torch->describe();
    return !plan.changes_torch ? fmt::format("torch stays {}. ", label)
           : machine.torch     ? fmt::format("This changes torch from {} to {}. ", machine.torch->version.str(), label)
                               : fmt::format("This takes torch {}. ", label);
}

std::string what_remains(const commands::Result& result) {
    const auto errors = std::ranges::count_if(
        result.advice.findings, [](const auto& each) { return each.finding.severity == Severity::error; });
    return errors == 0   ? ""
           : errors == 1 ? " 1 error is left, for you to mend."
                         : fmt::format(" {} errors are left, for you to mend.", errors);
}

std::string program_sentence(commands::PlanEnding::Program program) {
    constexpr std::array sentences{"", " The command passes.", " The command fails.",
                                   " Run the program again to be sure."};
    return sentences.at(static_cast<size_t>(program));
}

std::string verdict_of(const commands::PlanEnding& ending, const commands::Result& result) {
    const auto& plan = result.advice.plan;
    const auto& command = result.command;
    std::string unchanged =
        result.changed == true ? "Only an install that was cut short was cleared up." : "Nothing was changed.";
    const auto tried = program_sentence(ending.program) + imports_sentence(result.imports);
    const bool is_whole =
        result.exit == Exit::ok && ending.program != commands::PlanEnding::Program::unproven &&
        std::ranges::none_of(result.imports, [&](const TriedImport& each) {
            return each.trial.has_failed() && std::ranges::count(plan.steps, each.target.package, &Step::package) > 0;
        });
    switch (ending.kind) {
        case Ended::nothing_to_do:
            if (command == "undo") return (result.changed == true ? "" : "There is nothing to undo. ") + unchanged;
            if (command != "fix")
                return (plan.steps.empty() ? "All of it is installed already." : "The rest is installed already.") +
                       imports_sentence(result.imports) + (command == "plan" ? "" : " " + unchanged);
            if (!plan.steps.empty() || result.exit != Exit::ok) return unchanged + tried + what_remains(result);
            return "There is nothing for `fix` to mend." + tried + " " + unchanged;
        case Ended::planned:
            return torch_sentence(plan, machine_of(result)) +
                   (plan.is_resolved ? "" : "The dependencies are not resolved. ") +
                   (ending.may_search ? commands::note_on_search + std::string(" ") : "") +
                   (command == "download" ? "On that machine, run:"
                    : ending.next         ? "To carry it out:"
                                          : unchanged);
        case Ended::needs_other_torch:
            return torch_sentence(plan, machine_of(result)) + "Nothing was changed; to allow that, run:";
        case Ended::refused:
            return command == "plan" || command == "download" ? "No plan meets all of that."
                                                              : "That cannot be done. " + unchanged;
        case Ended::undone:
            return "The change did not pass its imports, and was undone. " + unchanged;
        case Ended::done:
            return fmt::format("{}{} changed.{}{}", is_whole ? "Done: " : "", count_of(plan), tried,
                               command == "fix" ? what_remains(result) : "");
        default:
            return unchanged;
    }
}

}  // namespace

void write_plan(Page& page, const Plan& plan, const Environment& machine, const Launch& launch) {
    if (const auto rows = rows_of(plan.steps, page.style().verbose); rows.size() > 1) {
        page.gap();
        page.table(rows);
    }
    for (const auto& step : plan.steps) {
        if (step.edited_files.empty()) continue;
        page.gap();
        page.prose(
            fmt::format("These files of {} were edited since it was installed. A copy of each is kept:", step.package));
        for (const auto& file : step.edited_files) page.verbatim(file, 2);
    }
    if (std::ranges::none_of(plan.steps, is_manual)) return;
    page.gap();
    page.prose("", 0, "Left for you, in this order:", Ink::bold);
    std::string why;
    for (const auto& step : plan.steps) {
        if (!is_manual(step)) continue;
        if (std::exchange(why, step.why) != step.why) page.prose(step.why, 2);
        if (step.command) write_command(page, *step.command, machine, launch, 4);
    }
}

void write_plan_ending(Page& page, const commands::PlanEnding& ending, const commands::Result& result,
                       const Launch& launch) {
    const auto& plan = result.advice.plan;
    const auto& machine = machine_of(result);
    if (page.style().quiet && result.command != "plan") return;
    if (ending.kind != Ended::refused && ending.kind != Ended::declined) write_plan(page, plan, machine, launch);
    if (result.command == "plan" && ending.kind == Ended::planned &&
        (!machine.python || machine.python->executable.empty()) &&
        (!ending.next || page.has_room_for(Detail::background))) {
        page.gap();
        page.prose("Step by step:");
        for (const auto& step : commands_of(plan)) write_command(page, *step.command, machine, launch, 2);
    }
    if (ending.kind == Ended::needs_consent) return;  // the error says the rest
    page.gap();
    if (page.has_left_out()) page.prose("-v shows more.");
    page.prose(verdict_of(ending, result));
    const bool has_next = ending.next && (ending.kind == Ended::planned || ending.kind == Ended::needs_other_torch);
    if (has_next) write_command(page, *ending.next, machine, launch, 2);
    if (ending.kind == Ended::done && result.can_be_undone) page.prose("`fa-doctor undo` takes it back.");
}

std::string plan_as_text(const Plan& plan, const std::string& more, const Launch& launch, const Style& style) {
    Page page(style);
    write_plan(page, plan, plan.after, launch);
    if (!more.empty()) page.gap(), page.prose(more);
    return page.text();
}

}  // namespace fa_doctor::report
