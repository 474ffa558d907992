#pragma once

#include <vector>

#include "fa_doctor/plan/advice.hpp"

namespace fa_doctor::plan {

/// Appends the steps that are not there yet. Those that give no reason get `why`.
void add_steps(Steps& steps, const Steps& more, const std::string& why);

/// The same steps, all carried out by one command.
Steps done_by(Steps steps, Command command);

/// The environment once the steps' packages are in place. Nothing is known of the new copies' libraries.
Environment after_steps(Environment environment, const Steps& steps);

/// Appends what the fixes of the errors and warnings leave to the person, in their order.
Plan with_manual_steps(Plan plan, const std::vector<AdvisedFinding>& findings);

/// Whether an error would still be there after `fix`.
bool leaves_an_error(const std::vector<AdvisedFinding>& findings);

/// One plan from the fixes of the errors and warnings: manual steps, then torch, then the packages that depend on it.
/// `torch` is the one that the fixes install, if they change it.
Plan assemble(const std::vector<AdvisedFinding>& findings, Environment environment, const SelectedTorch* torch);

/// Makes one change of two that followed each other.
void merge_steps(Steps& steps, const Steps& later);

}  // namespace fa_doctor::plan
