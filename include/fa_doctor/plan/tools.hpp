#pragma once

#include "fa_doctor/plan/advice.hpp"

// Getting what a build needs: a CUDA toolkit, a compiler, a package of the system.
namespace fa_doctor::plan {

Step manual_step(Command command);
Step variables_step(std::vector<Assignment> assignments);

Fix toolkit_fix(const remedy::GetToolkit& wanted, const Environment& environment, const Catalog& catalog);
Fix compiler_fix(const remedy::GetCompiler& wanted, const Environment& environment);

/// Nothing where the system has no known package manager.
std::optional<Command> system_command(const remedy::GetSystemPackage& wanted, const Environment& environment);

/// Those that packages most often have wheels for come first.
std::vector<Series> usual_pythons();

/// Where a new environment of that Python is proposed, and the command that makes it.
std::string environment_folder(Series python);
Command environment_command(Series python, bool with_conda);

}  // namespace fa_doctor::plan
