#include "fa_doctor/report/shell.hpp"

#include "fa_doctor/report/dialects.hpp"

namespace fa_doctor::report {
namespace {

using Tool = Command::Tool;

std::string executable_of(const Environment& machine) { return machine.python ? machine.python->executable : ""; }

/// The words that come before the command's own.
Strings opening_of(Tool tool, const Environment& machine, const Launch& launch) {
    const auto python = executable_of(machine).empty() ? "python" : executable_of(machine);
    const auto runner = python == launch.python_on_path ? "python" : python;
    const bool has_pip = !machine.python || machine.python->has_pip;
    switch (tool) {
        case Tool::doctor:
        case Tool::doctor_alone:
            return {launch.program};
        case Tool::python:
            return {runner};
        case Tool::installer_add:
            return has_pip ? Strings{runner, "-m", "pip", "install"}
                           : Strings{"uv", "pip", "install", "--python", python};
        case Tool::installer_remove:
            return has_pip ? Strings{runner, "-m", "pip", "uninstall", "-y"}
                           : Strings{"uv", "pip", "uninstall", "--python", python};
        case Tool::conda_add: {
            Strings words{"conda", "install", "-c", "conda-forge"};
            if (machine.python && machine.python->kind == Python::Kind::conda) {
                append(words, {"-p", machine.python->prefix});
            }
            return words;
        }
        case Tool::system_add: {
            const auto manager = machine.package_manager();
            auto words = machine.host && machine.host->root ? Strings() : Strings{"sudo"};
            append(words, manager == "pacman" ? Strings{"pacman", "-S"} : Strings{manager, "install", "-y"});
            return words;
        }
        default:
            return {};
    }
}

/// The options of this run that a command of fa-doctor's needs again, and does not give itself.
Strings repeated_in(const Command& command, const Environment& machine, const Launch& launch) {
    auto options = launch.repeated_options;
    if (has(Strings{"install", "fix"}, command.words.front().text)) append(options, launch.options_for_changes);
    if (const auto python = executable_of(machine); !python.empty() && !has(launch.active_pythons, python))
        options.push_back({"--python", launch.typed_python.empty() ? python : launch.typed_python});
    const std::ranges::subrange own(command.words.begin(), std::ranges::find(command.words, Word("--")));
    Strings words;
    for (const auto& option : options) {
        if (!has(own, Word(option.front())) && !has(command.leaves_out, option.front())) append(words, option);
    }
    return words;
}

}  // namespace

Shell usual_shell(const Environment& machine) { return machine.is_windows() ? Shell::cmd : Shell::sh; }

Strings shell_words(const Command& command, const Environment& machine, const Launch& launch, Shell shell) {
    const auto opening = opening_of(command.tool, machine, launch);
    std::vector<Word> words(opening.begin(), opening.end());
    append(words, command.words);
    auto variables = command.variables;
    if (command.tool == Tool::doctor) {
        const auto repeated = repeated_in(command, machine, launch);
        words.insert(std::ranges::find(words, Word("--")), repeated.begin(), repeated.end());
        for (const auto& option : command.leaves_out) {
            if (has(launch.switches_in_variables, option)) variables.push_back({variable_for(option), "0"});
        }
    }
    if (shell == Shell::sh) return sh_words(words, variables);
    for (auto& word : words) {
        if (text::has_drive(word.text)) std::ranges::replace(word.text, '/', '\\');
    }
    return {(shell == Shell::cmd ? cmd_line : powershell_line)(words, variables)};
}

std::string shell_text(const Command& command, const Environment& machine, const Launch& launch, Shell shell) {
    return text::join(shell_words(command, machine, launch, shell), " ");
}

Strings shell_lines(const Steps& steps, const Environment& machine, const Launch& launch, Shell shell) {
    Strings lines;
    for (const auto& step : steps) {
        if (step.command) lines.push_back(shell_text(*step.command, machine, launch, shell));
    }
    return lines;
}

Strings powershell_lines(const Steps& steps, const Environment& machine, const Launch& launch) {
    if (!machine.is_windows()) return {};
    auto lines = shell_lines(steps, machine, launch, Shell::powershell);
    return lines == shell_lines(steps, machine, launch, Shell::cmd) ? Strings() : lines;
}

}  // namespace fa_doctor::report
