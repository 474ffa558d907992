#pragma once

#include "fa_doctor/plan/wheel_search.hpp"

// The change of torch that a report advises: asking `select_packages` for it, and wording the answer.
namespace fa_doctor::plan {

/// The finding's remedy that asks for another torch, if it has one.
const remedy::ChangeTorch* torch_remedy_of(const Finding& finding);

/// Adds to the request that the installed torch must go, whichever extensions that breaks.
void require_other_torch(Request& request, const remedy::ChangeTorch& wanted, const Environment& environment);

/// Adds to the request that torch must become this one.
void require_torch(Request& request, const SelectedTorch& torch);

/// The selection for a request that may change torch. Unlike `install`, advice may replace conda's torch.
Selection select_for_advice(const Request& request, const WheelSearch& search, std::vector<Environment> nodes);

/// Whether the package works once the selection is installed, and did not before.
bool provides(const Selection& selection, const std::string& package);

/// The steps of a selection that changes torch. One `install` does them all where it can run and would not refuse;
/// elsewhere the commands are the installer's.
Fix torch_change_fix(const Selection& selection, const Environment& environment, const Catalog& catalog);

/// The words of the `install` that carries out a selection that changes torch.
Strings install_words(const Selection& selection, const Environment& environment);

/// "change to torch 2.14.1 with CUDA 13.0".
std::string describe_change(const Selection& selection, const Environment& environment);

/// "this changes torch from 2.16.0 to 2.14.1", and which extensions that breaks. Empty where the version stays and
/// nothing breaks.
std::string consequence_of_change(const Selection& selection, const Environment& environment);

}  // namespace fa_doctor::plan
