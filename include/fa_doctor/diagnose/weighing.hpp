#pragma once

#include <vector>

#include "fa_doctor/model/failure.hpp"
#include "fa_doctor/model/finding.hpp"

// How much each finding counts, and which comes first.
namespace fa_doctor::diagnose {

/// The user's say in which findings count.
struct Strictness {
    std::vector<Code> ignored;
    std::vector<Code> failing;
    bool warnings_fail = false;
};

Findings apply_strictness(const Strictness& strictness, Findings findings);

/// Worst first, then most basic first, and each once.
Findings in_order(Findings findings);

/// The faults that could be behind a failure: those of the packages that it involves, and a feature that is silently
/// lost.
Findings bearing_on(Findings faults, const Failure& failure);

}  // namespace fa_doctor::diagnose
