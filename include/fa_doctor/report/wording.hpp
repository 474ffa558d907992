#pragma once

#include <string>

#include "fa_doctor/commands/result.hpp"
#include "fa_doctor/report/shell.hpp"

// What the text and the JSON both say.
namespace fa_doctor::report {

/// A fix with its commands spelt out.
struct WordedFix {
    std::string summary;
    Strings commands;
    Strings powershell;  // only where they differ from `commands`, which on Windows are for cmd
    bool is_automatic = false;
};

/// The machine that a command is meant for: a node, or where there is none, what a log revealed.
const Environment& machine_of(const commands::Result& result, size_t node = 0);

/// Null for a command that has done its work, or that ends with a plan of its own.
const plan::NextStep* next_step_of(const commands::Result& result);
Severity worst_severity(const commands::Result& result);
bool ends_as(const commands::Result& result, commands::PlanEnding::Kind end);

Shell shell_for(const Command& command, const Environment& machine, const Launch& launch);
WordedFix word_fix(const plan::Fix& fix, const Environment& machine, const Launch& launch);
std::string error_message(const commands::Result& result, const Launch& launch);

/// A step for each command that would carry out the plan, in order.
Steps commands_of(const Plan& plan);

const char* to_string(Step::Action action);

/// " 14 packages import." It claims nothing of those that were not tried, and is empty where none was.
std::string imports_sentence(const std::vector<TriedImport>& imports);

}  // namespace fa_doctor::report
