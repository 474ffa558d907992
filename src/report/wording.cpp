#include "fa_doctor/report/wording.hpp"

#include <fmt/core.h>

#include <array>

namespace fa_doctor::report {

const Environment& machine_of(const commands::Result& result, size_t node) {
    return node < result.nodes.size() ? result.nodes[node] : result.advice.plan.after;
}

const plan::NextStep* next_step_of(const commands::Result& result) {
    const bool is_done = (result.command == "install" || result.command == "inspect") && result.exit == Exit::ok;
    using Kind = commands::PlanEnding::Kind;
    // A search for one package that has failed has ways forward of its own.
    const bool has_ways = result.command != "fix" && result.command != "plan" &&
                          (ends_as(result, Kind::refused) || ends_as(result, Kind::undone));
    const bool has_none =
        is_done || result.error || (std::holds_alternative<commands::PlanEnding>(result.ending) && !has_ways);
    return has_none || !result.advice.next ? nullptr : &*result.advice.next;
}

Severity worst_severity(const commands::Result& result) {
    auto worst = Severity::note;
    for (const auto& each : result.advice.findings) worst = std::max(worst, each.finding.severity);
    return worst;
}

bool ends_as(const commands::Result& result, commands::PlanEnding::Kind end) {
    const auto* stack = std::get_if<commands::PlanEnding>(&result.ending);
    return stack != nullptr && stack->kind == end;
}

Shell shell_for(const Command& command, const Environment& machine, const Launch& launch) {
    // fa-doctor alone runs here, whichever machine the result is about.
    return command.tool == Command::Tool::doctor_alone ? launch.shell : usual_shell(machine);
}

WordedFix word_fix(const plan::Fix& fix, const Environment& machine, const Launch& launch) {
    const auto shell = usual_shell(machine);
    return {
        .summary = fix.summary +
                   (fix.with_root ? " (with root: " + shell_text(*fix.with_root, machine, launch, shell) + ")" : ""),
        .commands = shell_lines(fix.steps, machine, launch, shell),
        .powershell = powershell_lines(fix.steps, machine, launch),
        .is_automatic = fix.is_automatic};
}

std::string error_message(const commands::Result& result, const Launch& launch) {
    const auto& error = *result.error;
    const auto& machine = machine_of(result);
    if (!error.command) return error.what();
    return error.what() +
           (": " + shell_text(*error.command, machine, launch, shell_for(*error.command, machine, launch)));
}

Steps commands_of(const Plan& plan) {
    Steps steps;
    for (const auto& command : plan.commands) steps.push_back({.command = command});
    std::ranges::copy_if(plan.steps, std::back_inserter(steps),
                         [](const Step& step) { return step.command.has_value(); });
    return steps;
}

std::string imports_sentence(const std::vector<TriedImport>& imports) {
    Strings passed;
    Strings failed;
    for (const auto& [target, trial, modules] : imports) {
        if (trial.has_failed()) add_once(failed, target.package);
        if (trial.outcome == ImportTrial::Outcome::passed) add_once(passed, target.package);
    }
    std::erase_if(passed, [&](const std::string& name) { return has(failed, name); });
    const auto sentence = [](const Strings& names, const char* of_one, const char* of_many) {
        constexpr size_t most_named = 3;
        if (names.size() <= 1) return names.empty() ? "" : fmt::format(" {} {}.", names.front(), of_one);
        if (names.size() > most_named) return fmt::format(" {} packages {}.", names.size(), of_many);
        return fmt::format(" {} and {} {}.", text::join(Strings(names.begin(), names.end() - 1), ", "), names.back(),
                           of_many);
    };
    return sentence(passed, "imports", "import") + sentence(failed, "does not import", "do not import");
}

const char* to_string(Step::Action action) {
    constexpr std::array names{"install", "replace", "remove", "build", "manual"};
    return names.at(static_cast<size_t>(action));
}

}  // namespace fa_doctor::report
