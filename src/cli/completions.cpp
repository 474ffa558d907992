#include <fmt/core.h>

#include "fa_doctor/cli/manual.hpp"

namespace fa_doctor::cli {
namespace {

/// The words to complete an option's value with; none means a file name or free text.
Strings values_of(const OptionDescription& option, const Catalog& catalog) {
    if (option.value == "CODE") return code_names();
    if (option.value == "PACKAGE" || option.names == "PACKAGE") return catalog.packages.names();
    if (option.names == "REQUIREMENT") return catalog.packages.names_with_wheels();
    return option.choices;
}

bool takes_path(const OptionDescription& option) {
    if (option.is_positional()) return option.choices.empty();
    return option.value == "PATH" || option.value == "FILE" || option.value.starts_with("DIR");
}

Descriptions public_commands(Descriptions descriptions) {
    std::erase_if(descriptions, [](const CommandDescription& command) { return command.summary.empty(); });
    return descriptions;
}

Strings names_of(const Descriptions& commands) {
    Strings names;
    for (const auto& command : commands) names.push_back(command.name);
    return names;
}

/// Adds what the parser handles by itself, and a nameless command for a line that has none yet: options may come
/// first, and bare `fa-doctor` is `check`.
Descriptions completion_states(Descriptions commands) {
    for (auto& command : commands) {
        command.options.push_back({.names = "-h,--help", .help = "Show the options and examples"});
    }
    auto bare = commands.front();
    bare.name.clear();
    std::erase_if(bare.options, [](const OptionDescription& option) { return option.is_positional(); });
    bare.options.push_back({.names = "--version", .help = "Show the version and the date of the index"});
    commands.push_back(std::move(bare));
    return commands;
}

std::string bash_reply(const OptionDescription& option) {
    return takes_path(option) ? "compopt -o default" : "words=" + text::shell_quote(text::join(option.choices, " "));
}

std::string bash_script(const Descriptions& commands) {
    std::string cases;
    for (const auto& command : completion_states(commands)) {
        Strings options;
        auto positional = "words=" + text::shell_quote(text::join(names_of(commands), " "));
        for (const auto& option : command.options) {
            if (option.is_positional()) {
                positional = bash_reply(option);
                continue;
            }
            for (const auto name : text::split(option.names, ',')) {
                options.emplace_back(name);
                if (!option.value.empty()) {
                    cases += fmt::format("    {}:{}:*) {} ;;\n", command.name, name, bash_reply(option));
                }
            }
        }
        cases += fmt::format("    {0}:*:-*) words='{1}' ;;\n    {0}:*) {2} ;;\n", command.name,
                             text::join(options, " "), positional);
    }
    return fmt::format(R"sh(_fa_doctor() {{
  local current=$2 previous=$3 command='' word words=''
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in {}) command=$word; break ;; esac
  done
  [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD-2]}}  # bash splits --option=value in three
  case $command:$previous:$current in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -F _fa_doctor fa-doctor
)sh",
                       text::join(names_of(commands), "|"), cases);
}

std::string zsh_specification(const OptionDescription& option, std::string_view name) {
    const auto& values = option.choices;
    const auto action = takes_path(option) ? "_files" : values.empty() ? " " : "(" + text::join(values, " ") + ")";
    const auto* repeat = option.repeatable ? "*" : "";
    if (option.is_positional()) return fmt::format("{}:{}:{}", repeat, name, action);
    if (option.value.empty()) return fmt::format("{}[{}]", name, option.help);
    return fmt::format("{}{}{}[{}]:{}:{}", repeat, name, name.starts_with("--") ? "=" : "+", option.help, option.value,
                       action);
}

std::string zsh_script(const Descriptions& commands) {
    std::string descriptions;
    for (const auto& command : commands) {
        descriptions += "  " + text::shell_quote(command.name + ":" + command.summary) + "\n";
    }
    std::string cases;
    for (const auto& command : completion_states(commands)) {
        cases += fmt::format("  '{}') _arguments ':command:{{_describe command subcommands}}'", command.name);
        for (const auto& option : command.options) {
            for (const auto name : text::split(option.names, ',')) {
                cases += " \\\n    " + text::shell_quote(zsh_specification(option, name));
            }
        }
        cases += " ;;\n";
    }
    return fmt::format(R"sh(#compdef fa-doctor
local -a subcommands=(
{})
local -a typed=("${{(@)words[1,CURRENT-1]}}")
case ${{typed[(r)({})]}} in
{}esac
)sh",
                       descriptions, text::join(names_of(commands), "|"), cases);
}

std::string fish_script(const Descriptions& commands) {
    const auto no_command_yet = "not __fish_seen_subcommand_from " + text::join(names_of(commands), " ");
    std::string script = "complete -c fa-doctor -f\n";  // file names only where -F asks for them
    for (const auto& command : commands) {
        script += fmt::format("complete -c fa-doctor -n '{}' -a {} -d {}\n", no_command_yet, command.name,
                              text::shell_quote(command.summary));
    }
    for (const auto& command : completion_states(commands)) {
        const auto condition = command.name.empty() ? no_command_yet : "__fish_seen_subcommand_from " + command.name;
        for (const auto& option : command.options) {
            script += fmt::format("complete -c fa-doctor -n '{}'", condition);
            for (auto name : text::split(option.names, ',')) {
                if (!option.is_positional()) {
                    script += fmt::format(" {} {}", name.starts_with("--") ? "-l" : "-s", text::trim(name, "-"));
                }
            }
            if (!option.value.empty()) script += " -r";
            script += takes_path(option) ? " -F" : " -f";
            if (const auto& values = option.choices; !values.empty()) {
                script += " -a " + text::shell_quote(text::join(values, " "));
            }
            script += " -d " + text::shell_quote(option.help) + "\n";
        }
    }
    return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const Descriptions& descriptions, const Catalog& catalog) {
    auto commands = public_commands(descriptions);
    for (auto& command : commands) {
        for (auto& option : command.options) option.choices = values_of(option, catalog);
    }
    return shell == "bash" ? bash_script(commands) : shell == "zsh" ? zsh_script(commands) : fish_script(commands);
}

}  // namespace fa_doctor::cli
