#pragma once

#include <vector>

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/model/finding.hpp"

// What there is to say about a search for a wheel.
namespace fa_doctor::diagnose {

/// The nearest miss for each of the first two reasons among the versions asked for, and the lists not yet asked.
Strings nearest_misses(const match::MatchResult& choice);

/// A warning for the indexes that could not be asked about torch's releases.
Findings check_torch_learning(const Strings& failures);

/// That the nodes differ, and why no wheel fits, where none does.
Findings check_search(const match::MatchResult& choice, const std::vector<Environment>& nodes, const Catalog& catalog);

/// Doubts about a wheel that only its name has vouched for.
Findings check_doubts(const match::Candidate& chosen, const Environment& environment);

/// The limits of other packages that the wheel breaks, or that kept a better one back.
Findings check_limits_of_choice(const match::Candidate& chosen, const std::optional<match::Candidate>& held_back,
                                const Catalog& catalog);

/// A warning for each package that the chosen wheel imports without saying so, and of which no wheel fits.
Findings check_undeclared_needs(const match::MatchResult& choice, const match::CandidateProvider& supply,
                                const std::vector<Environment>& nodes, const Catalog& catalog);

/// The search, the doubts and the limits, for a choice that will not be looked into.
Findings check_choice(const match::MatchResult& choice, const std::vector<Environment>& nodes, const Catalog& catalog);

Finding not_made_for(const std::string& package, const std::string& platform);

}  // namespace fa_doctor::diagnose
