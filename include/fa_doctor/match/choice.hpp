#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fa_doctor/match/ranking.hpp"

namespace fa_doctor::match {

/// A publisher's list that has not been fetched for this machine yet.
struct UnaskedList {
    std::string publisher;
    bool is_official = false;
    bool has_older = false;  // the versions that are wanted are from before its built-in list
};

struct MatchResult;

/// The wheels of all sources in force. Only `find` must be given.
struct CandidateProvider {
    /// The filter lets a large index be read without building every entry.
    std::function<std::vector<Wheel>(const std::string& package, const WheelFilter&)> find;

    /// Gives each wheel its `facts`; they are empty where it may not or cannot be read.
    std::function<void(const std::vector<Wheel*>&)> look_inside;
    std::function<std::vector<UnaskedList>(const Requirement&)> unasked;
    bool includes_built_in = true;
    /// A search for the same machines that has been made already, so that a plan need not repeat it.
    const MatchResult* earlier = nullptr;

    std::vector<Wheel> all_of(const std::string& package) const;

    /// Leaves out those that are plainly for another Python, torch or platform.
    std::vector<Wheel> near(const std::string& package, const Environment& environment) const;
};

/// The outcome of looking for one package's wheel.
struct MatchResult {
    Query query;
    bool matchable = false;  // `can_match` holds for every node
    Ranking ranking;
    std::optional<Candidate> chosen;
    /// Kept only where none fits, or all were asked for. Of other Pythons and platforms it may hold only a sample, with
    /// every version and every torch.
    std::vector<Wheel> listed;
    bool from_built_in = true;
    std::vector<UnaskedList> unasked;  // only where no wheel is sure to fit

    bool is_sure() const { return chosen && chosen->doubts.empty(); }

    /// The best wheel of each other version and publisher, a few at most.
    std::vector<Candidate> alternatives() const;
};

/// `fitting` is the quickest: it leaves out last resorts for another torch, and the nearest misses.
enum class Listing { fitting, best, all };

MatchResult choose(const CandidateProvider& supply, const std::vector<Environment>& nodes, const Query& query,
                   const Catalog& catalog, Listing listing = Listing::best);

/// "spconv-cu126" for a package with CUDA in its name: the newest CUDA up to torch's that has the version.
std::string name_for_cuda(const Requirement& requirement, const Environment& environment,
                          const CandidateProvider& supply, const Catalog& catalog);

}  // namespace fa_doctor::match
