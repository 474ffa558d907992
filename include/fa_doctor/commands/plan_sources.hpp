#pragma once

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::commands {

/// The wheels for the nodes' own torch, and for the newest that they could run and the request allows.
class PlanSources {
public:
    /// `network` must outlive it.
    PlanSources(const index::SourceOptions& options, const net::Settings& network,
                const std::vector<Environment>& nodes, const Specifier& asked_torch, index::IndexFinder find_indexes,
                const Catalog& catalog);

    /// Fetches the lists that the request needs, side by side, and others when they are first asked about.
    void refresh(const plan::Request& request, const Environment& environment);
    /// Keeps to the torches whose index answers; offline, to the torches and wheels at hand, where there are any.
    void limit_to_reachable_sources(plan::Request& request);
    /// The versions of served packages that a publisher has and the installer's index lacks, as far as is known.
    const std::vector<Metadata>& published();
    Findings findings() const;

    index::Sources sources;
    match::CandidateProvider wheels;

private:
    bool reaches_torch_index(const std::string& folder);

    const net::Settings& network_;
    const Catalog& catalog_;
    std::optional<std::vector<Metadata>> published_;
    std::map<std::string, std::string> folder_failures_;  // empty for one that answered
};

}  // namespace fa_doctor::commands
