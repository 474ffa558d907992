#pragma once

#include "fa_doctor/plan/selection.hpp"

namespace fa_doctor::plan {

/// The request that makes the changes, which lead from the present state to the one before an entry.
Request request_to_restore(const RecordedChanges& changes, size_t entry);

/// There is nothing to choose: each package is the recorded one.
Selection select_recorded(const Request& request, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::plan
