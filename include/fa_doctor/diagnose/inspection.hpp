#pragma once

#include <optional>
#include <vector>

#include "fa_doctor/match/comparison.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/inspection.hpp"

namespace fa_doctor::diagnose {

/// Whether a wheel or library would load on a machine, and why not.
struct Judgement {
    Inspection inspection;
    std::vector<match::FieldComparison> fields;
    std::optional<bool> loads;
    Findings findings;
};

/// Judges by the binaries that were read.
Judgement judge_contents(Inspection inspection, const Environment& environment, const Catalog& catalog);

/// Judges by a wheel's name and its publisher's recipe alone.
Judgement judge_name(Inspection inspection, const Wheel& wheel, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::diagnose
