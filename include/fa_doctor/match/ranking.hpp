#pragma once

#include <optional>
#include <vector>

#include "fa_doctor/match/candidate.hpp"

namespace fa_doctor::match {

struct Ranking {
    std::vector<Candidate> fitting;   // best first
    std::vector<Candidate> rejected;  // nearest miss first

    /// The best wheel that is newer than the chosen one but from a community publisher.
    std::optional<Candidate> newer_community_build;

    /// The wheel that would have won, had no other package set a limit.
    std::optional<Candidate> held_back;
};

/// Whether wheels can be matched at all: there is a Python, and a torch with a known CUDA, or one without for a package
/// that has a use beside it.
bool can_match(const Environment& environment, const std::string& package, const Catalog& catalog);

/// A measure of how far apart two releases of torch are.
int releases_between(Series one, Series other);

/// A wheel fits only if it fits every node. `wheels` are all of the query's package.
Ranking rank(const std::vector<Wheel>& wheels, const std::vector<Environment>& nodes, const Query& query,
             const Catalog& catalog);

}  // namespace fa_doctor::match
