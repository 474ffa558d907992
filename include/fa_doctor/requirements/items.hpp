#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::requirements {

/// Leaves out the lines whose markers do not hold. Throws an error that names the line where one cannot be honoured.
/// With `from_source`, a release tag is compiled although it has wheels.
plan::Request request_of(const RequirementList& list, bool from_source, const Environment& environment,
                         const Catalog& catalog);

}  // namespace fa_doctor::requirements
