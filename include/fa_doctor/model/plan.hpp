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
    bool is_dependency = false;      // nobody asked for it; another step needs it
};

using Steps = std::vector<Step>;

struct Plan {
    Steps steps;
    bool complete = true;  // whether it leaves no error without a step
    bool changes_torch = false;
    Environment after;  // as far as the steps tell
};

}  // namespace fa_doctor
