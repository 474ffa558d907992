#pragma once

#include "fa_doctor/plan/wheel_search.hpp"

// The ways forward when no wheel fits. A way that leads to a wheel is `select_packages` with one thing loosened.
namespace fa_doctor::plan {

/// The query without --official-only and --require-hashes, or else without its range of versions.
std::optional<Suggestion> looser_query(const match::Query& query, const WheelSearch& search, const AdviceInput& input);

/// A new environment with a neighbouring Python, and the installed release of torch if there is one.
std::optional<Suggestion> other_python(const match::Query& query, const AdviceInput& input);

std::optional<Suggestion> source_build(const match::MatchResult& choice, const Environment& environment,
                                       const Catalog& catalog);

/// A list of the package's makers that has not been fetched may well have the wheel.
std::optional<Suggestion> asking_makers(const match::MatchResult& choice, const Environment& environment,
                                        const Catalog& catalog);

/// The other packages that the spec names for these GPUs and for what is installed. One that must be installed is
/// given only if a wheel of it fits.
std::vector<Suggestion> alternatives_to(const std::string& package, const Environment& environment, WheelSearch& search,
                                        const Catalog& catalog);

std::optional<Suggestion> going_without(const std::string& package, const Catalog& catalog);

}  // namespace fa_doctor::plan
