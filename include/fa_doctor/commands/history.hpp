#pragma once

#include "fa_doctor/cure/cures.hpp"
#include "fa_doctor/model/history.hpp"
#include "fa_doctor/probe/machine.hpp"

// How `check` and `fix` use the history. One that cannot be read tells them nothing.
namespace fa_doctor::commands {

Findings changes_since_working(const Findings& findings, const probe::Machine& machine);

/// The versions that the packages of a failure had when it last imported: each alone, then all with their dependencies.
std::vector<cure::Cure> earlier_versions(const TriedImport& failed, const probe::Machine& machine);

}  // namespace fa_doctor::commands
