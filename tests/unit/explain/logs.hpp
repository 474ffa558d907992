#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/explain/explain.hpp"
#include "support/machines.hpp"

namespace logs {

using namespace machines;

struct Case {
    std::string id;
    std::string log;
    Strings accepted;     // "none" accepts any answer without an error
    std::string package;  // empty where the log does not show it
    std::string cure;     // a part of the fix's words or commands
};

struct Cure {
    std::string summary;
    Strings commands;
};

const explain::LogCatalog& tables();
std::string read(const std::string& name);
std::vector<Case> cases(const std::string& name);
explain::Explanation explained(std::string_view log, const Environment& known = {}, size_t piece = 1 << 16);

/// The first finding's code, or "none" where there are only notes.
std::string root_code(std::string_view log, const Environment& known = {});

/// The first finding; throws where there is none.
Finding root(std::string_view log, const Environment& known = {});
/// The commands that answer the first finding, where no wheel is known.
Strings root_commands(std::string_view log, const Environment& machine = {});
/// The first finding's fix, as `explain` words it with the built-in lists of wheels.
Cure cure_of(std::string_view log);
bool accepts(const Case& sample, const Findings& findings);

/// Every field of every finding, one to a line.
std::string described(const Findings& findings);
Environment with_torch(const char* version);

}  // namespace logs
