#pragma once

#include <string>
#include <vector>

#include "fa_doctor/match/comparison.hpp"

namespace fa_doctor::match {

/// Which wheels are wanted.
struct Query {
    Requirement requirement;
    bool official_only = false;
    bool require_hashes = false;

    const std::string& package() const { return requirement.name; }
};

/// In the order tested, so a later one means that the wheel came closer.
enum class Rejection { none, platform, python, torch, cuda, abi, glibc, gpu, dependency, version, unofficial, no_hash };

const char* to_string(Rejection rejection);

struct Candidate {
    Wheel wheel;
    Rejection rejection = Rejection::none;
    std::string reason;
    Strings doubts;
    std::vector<Dependency> broken_dependencies;
    catalog::BuildProfile profile;
    std::string known_failure;        // it loads, and then does this
    bool is_for_other_torch = false;  // it was built for a neighbouring release of torch

    bool fits() const { return rejection == Rejection::none; }
    bool is_last_resort() const { return is_for_other_torch || !profile.last_resort.empty() || !known_failure.empty(); }
};

/// Whether an installer for this Python and platform would take it.
bool has_fitting_tags(const WheelOutline& name, const Environment& environment);

/// The part of `judge` that is cheap enough to run on every name in the index. It is false only where that would
/// reject, or would take the wheel as a last resort.
bool could_fit(const WheelOutline& name, const Environment& environment);

/// Whether a wheel takes part in a search at all. These do only on request:
/// - one that is yanked, or that is on PyPI and could not be read in this run: for an exact pin;
/// - one before its package's `oldest_version`: where no later version is accepted, or where it pins this torch.
bool is_candidate(const Wheel& wheel, const Environment& environment, const Query& query, const Catalog& catalog);

/// Unknown facts reject nothing. The environment must pass `can_match`.
Candidate judge(const Wheel& wheel, const Environment& environment, const Query& query, const Catalog& catalog);

std::vector<Dependency> dependencies_broken_by(const Wheel& wheel, const Environment& environment,
                                               const Catalog& catalog);

}  // namespace fa_doctor::match
