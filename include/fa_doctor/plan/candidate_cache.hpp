#pragma once

#include <map>

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::plan {

/// Each package's wheels for this Python and platform, read once for all the torches that are tried.
class CandidateCache {
public:
    CandidateCache(const match::CandidateProvider& supply, const Environment& environment)
        : supply_(supply), environment_(environment) {}

    const std::vector<Wheel>& of(const std::string& package);

    const match::CandidateProvider& all() const { return supply_; }
    /// The earlier search, if it asked the same and found nothing for the installed torch.
    const match::MatchResult* known_miss(const match::Query& query) const;
    /// Whether a --find-links folder has a wheel of it that links torch, although its name does not say so.
    bool has_local_extension(const std::string& package);
    /// Only the wheels that will do for the item. It must not outlive either.
    match::CandidateProvider provider_for(const RequestItem& item);

private:
    bool is_listed(const std::string& package) const;
    void look_inside(const std::vector<Wheel*>& batch);

    const match::CandidateProvider& supply_;
    const Environment& environment_;
    std::map<std::string, std::vector<Wheel>> wheels_;
};

}  // namespace fa_doctor::plan
