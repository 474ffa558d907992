#pragma once

#include <optional>
#include <vector>

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::commands {

/// The machines that a command is about, with the stated facts on top.
struct Machines {
    std::vector<Environment> nodes;
    diagnose::Provenance provenance = diagnose::Provenance::probed;

    /// This machine, unless the stated facts differ from it: its installed binaries would then tell nothing.
    std::optional<probe::Machine> here;

    /// About nodes that gave no report.
    Findings findings;
};

/// Which stated facts mean another machine.
enum class Describing { python_and_torch, python };

/// From saved reports, from a description, or by probing this machine to the given depth.
Machines find_machines(const MachineOptions& options, const probe::Depth& depth, const Catalog& catalog,
                       Describing describing = Describing::python_and_torch);

/// What all the nodes have: a package counts as missing if any of them lacks it.
Environment least_equipped(const std::vector<Environment>& nodes);

}  // namespace fa_doctor::commands
