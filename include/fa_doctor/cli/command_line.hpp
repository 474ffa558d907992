#pragma once

#include <string>
#include <variant>
#include <vector>

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/report/shell.hpp"

namespace fa_doctor::cli {

inline constexpr const char* tagline = "diagnose, install and mend flash-attn and torch's other extensions";

struct HelpRequest {
    std::string command;  // empty for the overview
};

struct VersionRequest {};

/// The hidden command that writes completions, the manual page and index tables, for building and packaging.
struct GenerateRequest {
    std::string what;
    std::string listing;
    std::string date;
    net::Settings network;
};

struct OutputOptions {
    bool json = false;
    bool verbose = false;
    bool quiet = false;
    std::string color = "auto";
};

struct CommandLine {
    std::string command;  // set as soon as it is known
    std::variant<HelpRequest, VersionRequest, GenerateRequest, commands::CheckRequest, commands::MatchRequest,
                 commands::FixRequest, commands::UndoRequest, commands::HistoryRequest, commands::PlanRequest,
                 commands::DownloadRequest, commands::InstallRequest, commands::InspectRequest,
                 commands::ExplainRequest, commands::IndexRequest, commands::CacheRequest>
        request;
    OutputOptions output;
    report::Launch launch;
    commands::MachineOptions machine;  // as typed
};

/// Fills `line` from the arguments and the FA_DOCTOR_ variables. Throws a usage error.
void parse(Strings arguments, CommandLine& line);

// What the parser knows of itself, from which the help, the completions and the manual page are made.
struct OptionDescription {
    std::string names;  // "-d,--dest"; without dashes, a positional argument
    std::string value;  // its placeholder; empty for a switch
    std::string help;
    Strings choices;
    std::string variable;  // that stands in for it, if any
    bool required = false;
    bool repeatable = false;
    std::string group;

    bool is_positional() const { return !names.starts_with('-'); }
};

struct CommandDescription {
    std::string name;
    std::string summary;  // empty for a hidden command
    Strings examples;
    std::vector<OptionDescription> options;
};

using Descriptions = std::vector<CommandDescription>;

Descriptions describe_commands();

}  // namespace fa_doctor::cli
