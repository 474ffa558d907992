#pragma once

#include <map>

#include "fa_doctor/plan/advice.hpp"

namespace fa_doctor::plan {

/// The searches of one report. It reuses the command's own search, so that no list of wheels is read twice.
class WheelSearch {
public:
    explicit WheelSearch(const AdviceInput& input) : input_(input) {}

    /// The search beside the installed torch.
    const match::MatchResult& choice_for(const match::Query& query);

    /// `select_packages`, for nodes that have the report's Python and platform.
    Selection select(const Request& request, TorchPolicy policy, const std::vector<Environment>& nodes) const;

    /// Whether some GPU is too old for every wheel and every build of the package.
    bool has_unsupported_gpu(const std::string& package) const;

private:
    const AdviceInput& input_;
    std::map<std::string, match::MatchResult> choices_;
};

/// Asks for a new wheel of each query's package, as `plan` would. The queries' options bind all of them.
Request request_for_wheels(const std::vector<match::Query>& queries);

/// The wheel that the selection has for the package.
std::optional<Wheel> wheel_in(const Selection& selection, const std::string& package);

}  // namespace fa_doctor::plan
