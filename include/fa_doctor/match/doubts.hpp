#pragma once

#include "fa_doctor/match/candidate.hpp"

namespace fa_doctor::match {

/// Why a wheel that nothing rules out may still not work.
Strings doubts_about(const Candidate& candidate, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::match
