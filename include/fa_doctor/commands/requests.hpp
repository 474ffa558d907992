#pragma once

#include <string>

#include "fa_doctor/diagnose/weighing.hpp"
#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/probe/stated.hpp"

// What each command is asked. `cli` fills these in, and has checked each value's form.
namespace fa_doctor::commands {

/// Which machine or machines a command is about.
struct MachineOptions {
    std::string python;
    Strings env_files;
    probe::StatedFacts stated;
};

struct WheelOptions {
    index::SourceOptions sources;
    bool official_only = false;
    bool require_hashes = false;
};

/// What the user allows a change to do.
struct Policy {
    std::string installer;  // "pip", "uv", or empty for uv where it can be had
    bool upgrade = false;
    bool reinstall = false;
    bool dry_run = false;
    bool break_system_packages = false;
    bool force = false;
};

struct CheckRequest {
    Strings packages;
    Strings required;
    bool all_extensions = false;
    bool run = false;
    bool as_annotations = false;
    bool as_json = false;
    diagnose::Strictness strictness;
    MachineOptions machine;
    WheelOptions wheels;
    net::Settings network;
};

enum class SnippetFormat { none, url, requirements, uv, pylock };

struct MatchRequest {
    std::string requirement;
    bool list_all = false;
    SnippetFormat format = SnippetFormat::none;
    MachineOptions machine;
    WheelOptions wheels;
    net::Settings network;
};

/// Any number of requirements.
struct Requirements {
    Strings arguments;
    Strings files;
    Strings constraint_files;
    Strings editables;
    Strings extras;
    Strings groups;
    std::string exclude_newer;
    bool change_torch = false;
};

struct PlanRequest {
    Requirements requirements;
    SnippetFormat format = SnippetFormat::none;
    MachineOptions machine;
    WheelOptions wheels;
    net::Settings network;
};

struct DownloadRequest {
    Requirements requirements;
    std::string folder;
    MachineOptions machine;
    WheelOptions wheels;
    net::Settings network;
};

struct InstallRequest {
    Requirements requirements;  // one argument may also be a source tree
    bool from_source = false;
    bool recover = false;
    bool yes = false;  // people add it by habit
    Policy policy;
    MachineOptions machine;
    WheelOptions wheels;
    net::Settings network;
};

struct FixRequest {
    Strings packages;  // or paths
    Strings command;
    std::string log;
    bool change_torch = false;
    bool yes = false;
    /// Shows a plan and what else it may lead to, and asks. Empty where there is no terminal to ask on.
    std::function<bool(const Plan&, const std::string&)> confirm;
    Policy policy;
    MachineOptions machine;
    WheelOptions wheels;
    net::Settings network;
};

struct UndoRequest : FixRequest {
    std::string entry;
};

struct HistoryRequest {
    MachineOptions machine;
};

struct InspectRequest {
    std::string target;
    MachineOptions machine;
    net::Settings network;
};

struct ExplainRequest {
    std::string log;
    MachineOptions machine;
    net::Settings network;  // only its cache is used
};

struct IndexRequest {
    enum class Action { update, list };

    Action action = Action::list;
    index::SourceOptions sources;
    net::Settings network;
};

struct CacheRequest {
    enum class Action { dir, list, clean };

    Action action = Action::dir;
    std::string folder;
};

}  // namespace fa_doctor::commands
