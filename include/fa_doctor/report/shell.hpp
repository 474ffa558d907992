#pragma once

#include <string>

#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/util/command.hpp"

// Commands as text that works when it is pasted into a shell.
namespace fa_doctor::report {

enum class Shell { sh, cmd, powershell };

/// How fa-doctor was started, so that the commands that it prints start it in the same way.
struct Launch {
    std::string program = "fa-doctor";
    Shell shell = Shell::sh;
    // Each is an option and its value, if it has one.
    std::vector<Strings> repeated_options;     // a later command needs them again
    std::vector<Strings> options_for_changes;  // the same, for `install` and `fix` alone
    Strings switches_in_variables;

    // What a person's shell finds unaided, and a command for it can leave out.
    Strings active_pythons;      // each is taken by fa-doctor without --python
    std::string python_on_path;  // what `python` runs
    std::string typed_python;    // the value of --python, which is often shorter than the interpreter's path
};

/// cmd on Windows, and sh elsewhere.
Shell usual_shell(const Environment& machine);

/// The command in parts, between which a line may be broken.
Strings shell_words(const Command& command, const Environment& machine, const Launch& launch, Shell shell);
std::string shell_text(const Command& command, const Environment& machine, const Launch& launch, Shell shell);
Strings shell_lines(const Steps& steps, const Environment& machine, const Launch& launch, Shell shell);

/// On Windows, the steps for PowerShell where they differ from those for cmd. Otherwise none.
Strings powershell_lines(const Steps& steps, const Environment& machine, const Launch& launch);

}  // namespace fa_doctor::report
