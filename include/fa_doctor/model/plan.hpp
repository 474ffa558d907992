#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/util/command.hpp"

namespace fa_doctor {

struct Step {
    enum class Action { install, replace, remove, build, manual };

    Action action = Action::manual;
    std::string package;
    std::string from;  // versions; empty where there is none, or the installer chooses
    std::string to;
    std::string range;  // within which the installer chooses
    std::string url;
    std::string sha256;
    std::string why;
    std::optional<Command> command;  // none where an earlier step's command does this one too
    Strings edited_files;            // of the copy that goes: the user changed them, so they are kept
    bool is_dependency = false;      // nobody asked for it; another step needs it
};

using Steps = std::vector<Step>;

struct Plan {
    Steps steps;
    std::vector<Command> commands;  // with which pip or uv would do the steps that have none of their own
    bool is_resolved = false;       // it names every package that changes, and not only those that we choose
    bool complete = true;           // whether it leaves no error without a step
    bool changes_torch = false;
    Environment after;  // as far as the steps tell
};

}  // namespace fa_doctor
