#pragma once

#include "fa_doctor/knowledge/knowledge.hpp"
#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::install {

/// Leaves out the lines whose markers do not hold. Throws an error that names the line where one cannot be honoured.
plan::Request wishes_of(const RequirementList& list, const Environment& environment, const Knowledge& knowledge);

}  // namespace fa_doctor::install
