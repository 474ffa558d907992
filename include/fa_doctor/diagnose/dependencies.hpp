#pragma once

#include "fa_doctor/diagnose/scope.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

// Faults in what packages need of each other: versions that are not met, and files that are not whole.
namespace fa_doctor::diagnose {

/// One finding for each package whose version is at fault, and one for each whose needs are missing. The pins on torch
/// itself are left to `check_packages`.
Findings check_pins(const Environment& environment, const Scope& scope, const Catalog& catalog);

Findings check_damage(const Environment& environment, const Scope& scope);

/// One finding for all that an interrupted installer left, where there is any.
Findings check_leftovers(const Environment& environment);

/// Whether `check_limits` tells of this one, as it does for the packages that a command is about.
bool is_dependency_in_scope(const Dependency& dependency, const Scope& scope, const Catalog& catalog);

/// The two requirements, and what giving up each would allow. `first_by` and `second_by` name who asks.
Strings describe_conflict(const Dependency& first, const std::string& first_by, const Dependency& second,
                          const std::string& second_by);

}  // namespace fa_doctor::diagnose
