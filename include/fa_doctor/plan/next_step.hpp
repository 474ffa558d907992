#pragma once

#include "fa_doctor/plan/advice.hpp"

namespace fa_doctor::plan {

/// Errors come before warnings, and warnings before a wheel that is only wanted. `fix` is preferred where it has work.
std::optional<NextStep> choose_next_step(const Advice& advice, const AdviceInput& input);

/// A step that is one command.
NextStep next_command(std::string summary, Command command);

}  // namespace fa_doctor::plan
