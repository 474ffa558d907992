#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

// Faults that only Windows has, and that show without an import.
namespace fa_doctor::diagnose {

/// It leaves out what the `known` findings say already.
Findings check_windows(const Environment& environment, const Findings& known, const Catalog& catalog);

/// The advice and the remedies for a Visual C++ runtime that is too old. `dll` is empty where there is none.
std::pair<std::string, Remedies> newer_visual_cxx(const std::string& dll, const Environment& environment);

}  // namespace fa_doctor::diagnose
