#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::diagnose {

/// Runs `check` on each machine. A finding that several share is given once, with their names.
Findings on_each_node(const std::vector<Environment>& nodes, const std::function<Findings(const Environment&)>& check);

/// The facts that matching uses and in which the nodes differ, each with who has what.
std::optional<Finding> compare_nodes(const std::vector<Environment>& nodes, Severity severity);

/// Whether all have the same Python and the same build of torch.
bool have_one_stack(const std::vector<Environment>& nodes);

/// The warning for nodes that gave no report, each with what it printed instead.
Finding failed_nodes(const std::vector<ProbeProblem>& failed);

}  // namespace fa_doctor::diagnose
