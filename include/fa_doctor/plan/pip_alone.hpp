#pragma once

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/plan/fix.hpp"

// Getting a wheel where a log leaves out Python's version or torch's, and on Windows, where fa-doctor does not run.
namespace fa_doctor::plan {

/// The wheel that fits the known torch, with a Python that is common for that torch if the real one is unknown.
std::optional<Wheel> likely_wheel(const match::Query& query, Environment environment,
                                  const match::CandidateProvider& wheels, const Catalog& catalog);

/// pip's commands for the wheel, as exact as the known facts allow. Nothing where no wheel of the package is known for
/// the platform.
std::optional<Fix> by_pip_alone(const match::Query& query, const Environment& environment,
                                const match::CandidateProvider& wheels, const Catalog& catalog);

}  // namespace fa_doctor::plan
