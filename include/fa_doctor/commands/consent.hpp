#pragma once

#include "fa_doctor/commands/locked_environment.hpp"

namespace fa_doctor::commands {

/// Shows the result's plan and `more`, and asks. With no terminal, it throws an error that ends in `with_yes`.
bool has_consent(const FixRequest& options, const std::string& more, const Command& with_yes, Result& result);

/// Clears up after an install that was killed, if there was one. Returns false where the user would not have that.
bool recover_with_consent(const LockedEnvironment& locked, const FixRequest& options, const Command& with_yes,
                          Result& result);

}  // namespace fa_doctor::commands
