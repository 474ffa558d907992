#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "declarations.hpp"

namespace fa_doctor::cli {
namespace {

OptionDescription describe(CLI::Option& option) {
    OptionDescription description{.names = option.get_name(true, true),
                                  .help = option.get_description(),
                                  .variable = option.get_envname(),
                                  .required = option.get_required(),
                                  .repeatable = option.get_expected_max() > 1,
                                  .group = option.get_group()};
    // The type's name is followed by each validator's description.
    const auto type = option.get_type_name();
    const auto [placeholder, choices] = text::cut(type, ":");
    if (option.get_expected_max() > 0) description.value = placeholder;
    for (const auto word : text::words(choices)) description.choices.emplace_back(word);
    return description;
}

bool has_name(const OptionDescription& option, std::string_view word) {
    return has(text::split(option.names, ','), word);
}

/// The option of that name, in any command.
std::optional<OptionDescription> find_option(std::string_view word, const Descriptions& descriptions) {
    for (const auto& command : descriptions) {
        for (const auto& option : command.options) {
            if (has_name(option, word)) return option;
        }
    }
    return std::nullopt;
}

/// CLI11 wants the subcommand before its options, and users may put options first.
void move_command_to_front(Strings& arguments) {
    const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
    if (std::ranges::all_of(arguments, is_option) || !is_option(arguments.front())) return;
    const auto descriptions = describe_commands();
    for (size_t at = 0; at < arguments.size(); ++at) {
        if (!is_option(arguments[at])) {
            const auto place = arguments.begin() + static_cast<ptrdiff_t>(at);
            std::rotate(arguments.begin(), place, place + 1);
            return;
        }
        if (const auto option = find_option(arguments[at], descriptions); option && !option->value.empty()) ++at;
    }
}

Error unexpected(const std::string& argument, const std::string& command) {
    if (!argument.starts_with("--")) {
        return usage_error(fmt::format("'{}' was not expected; see `{} --help`", argument, command));
    }
    const auto descriptions = describe_commands();
    const auto word = text::before(argument, "=");
    Strings known;
    for (const auto& option : std::ranges::find(descriptions, command, &CommandDescription::name)->options) {
        known.emplace_back(text::split(option.names, ',').back());
    }
    return usage_error(fmt::format("`{}` has no option {}{}", command, word,
                                   find_option(word, descriptions) ? "" : text::spelling_hint(word, known)));
}

}  // namespace

Descriptions describe_commands() {
    Descriptions descriptions;
    for (const auto& subcommand : subcommands()) {
        CLI::App app;
        CommandLine unused;
        app.set_help_flag();
        subcommand.declare(app, unused);
        auto& description = descriptions.emplace_back(CommandDescription{
            .name = subcommand.name, .summary = subcommand.summary, .examples = subcommand.examples});
        for (auto* option : app.get_options()) description.options.push_back(describe(*option));
    }
    return descriptions;
}

void parse(Strings arguments, CommandLine& line) {
    move_command_to_front(arguments);
    // What follows `fix --` is the user's own command, with options of its own.
    const auto dashes =
        !arguments.empty() && arguments.front() == "fix" ? std::ranges::find(arguments, "--") : arguments.end();
    const Strings users_command(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
    if (dashes != arguments.end() && users_command.empty())
        throw usage_error("`fix --` takes the command that fails, as in: fix -- python train.py");
    arguments.erase(dashes, arguments.end());
    const bool wants_help =
        has(arguments, "--help") || has(arguments, "-h") || (!arguments.empty() && arguments.front() == "help");
    if (wants_help && arguments.front() == "help") {
        arguments.erase(arguments.begin());
        move_command_to_front(arguments);
    }
    if (arguments.empty() || arguments.front().starts_with('-')) {
        if (has(arguments, "--version") && !wants_help) line.request = VersionRequest();
        if (has(arguments, "--version") || wants_help) return;
        arguments.insert(arguments.begin(), "check");
    }
    const auto known = subcommands();
    const auto chosen = std::ranges::find(known, arguments.front(), &Subcommand::name);
    if (chosen == known.end()) {
        Strings names;
        for (const auto& subcommand : known) names.push_back(subcommand.name);
        const auto hint = text::spelling_hint(arguments.front(), names);
        throw usage_error(
            fmt::format("there is no command '{}'{}", arguments.front(), hint.empty() ? "; --help lists them" : hint));
    }
    line.command = chosen->name;
    if (wants_help) {
        line.request = HelpRequest{.command = chosen->name};
        return;
    }

    // Only the chosen subcommand is declared: all of them would take a millisecond, and read each other's variables.
    CLI::App app;
    auto& command = *app.allow_extras()->add_subcommand(chosen->name);
    chosen->declare(command, line);
    std::ranges::reverse(arguments);
    std::optional<std::string> complaint;
    try {
        app.parse(arguments);
    } catch (const CLI::ParseError& error) {
        complaint = error.what();
    }
    // A misspelt option comes first, since it may be why a required one is missing.
    for (const auto& extra : app.remaining(true)) {
        if (extra != "--") throw unexpected(extra, chosen->name);
    }
    if (auto* fix = std::get_if<commands::FixRequest>(&line.request)) fix->command = users_command;
    if (complaint) throw usage_error(fmt::format("{}; see `{} --help`", *complaint, chosen->name));
}

}  // namespace fa_doctor::cli
