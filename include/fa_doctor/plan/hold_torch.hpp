#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/plan/fix.hpp"

namespace fa_doctor::plan {

/// An installer replaces torch unasked where a package wants another. This rewrites the fix's commands so that they
/// cannot: by a pin where torch's version is known, else through fa-doctor. On Windows, the summary says it instead.
void hold_torch(Fix& fix, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::plan
