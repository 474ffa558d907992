#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/plan/selection.hpp"

// From findings to the smallest change that mends them.
namespace fa_doctor::plan {

/// What `fix` can do of a finding's remedies. It adds no package that is not installed, required or among `named`.
Request request_for(const Finding& finding, const Strings& named, const Environment& environment,
                    const Catalog& catalog);

/// Adds an optional item for another torch where the `prerequisites` call for one.
void request_torch_that_runs(Request& request, const Findings& prerequisites);

struct Repair {
    Strings named;
    Request request;
    Selection selection;       // it changes torch where that is allowed, or where nothing else will do
    bool will_search = false;  // for the versions that mend a failed import

    /// Whether the selection does all that `fix` can do of the finding.
    bool mends(const Finding& finding, const Environment& environment, const Catalog& catalog) const;
};

/// For a request that already holds the findings' remedies.
Repair select_repair(const Findings& findings, const Strings& named, Request request, TorchPolicy policy,
                     const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                     const Catalog& catalog);

/// Adds the findings' remedies to `request`, which may bring constraints and preferences.
Repair plan_repair(const Findings& findings, const Strings& named, Request request, TorchPolicy policy,
                   const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                   const Catalog& catalog);

}  // namespace fa_doctor::plan
