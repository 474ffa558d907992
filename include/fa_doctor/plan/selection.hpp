#pragma once

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/plan/request.hpp"
#include "fa_doctor/plan/served.hpp"
#include "fa_doctor/plan/torch_choice.hpp"

// Choosing one torch, and a wheel for each package that is tied to it, so that all of them work together.
namespace fa_doctor::plan {

struct SelectedTorch {
    RequestItem item;  // for the installer
    Torch torch;
    std::optional<TorchBuild> build;  // where it is an official one with CUDA
};

struct SelectedWheel {
    RequestItem item;
    match::MatchResult choice;
};

struct Selection {
    std::optional<SelectedTorch> torch;  // none where it stays as it is
    std::vector<SelectedWheel> wheels;
    std::vector<RequestItem> ordinary;  // the installer chooses their versions
    std::vector<RequestItem> builds;
    std::vector<RequestItem> removals;
    std::vector<RequestItem> met;      // by the installed copy
    std::vector<SelectedWheel> unmet;  // each with the search that failed
    Strings mended_by_torch;           // broken now, but will work beside the new torch as they are
    std::vector<Environment> nodes;    // with that torch, and without the copies that go

    // Copied from the request, for the commands and the pins that are printed.
    std::vector<Dependency> constraints;
    std::vector<RequirementList::Option> index_options;
    std::map<std::string, std::string> torch_indexes;

    bool is_complete() const {
        return std::ranges::all_of(unmet, [](const SelectedWheel& each) { return each.item.is_optional; });
    }
    bool changes_anything() const {
        return torch || !wheels.empty() || !ordinary.empty() || !builds.empty() || !removals.empty();
    }
    bool leaves_unmet(const std::string& package) const;
};

enum class TorchPolicy { keep, may_change };

/// Of the torches that run here, the best is the one that leaves least unmet; then has least to compile; then is
/// certain; then is the installed one; then is of its release; then replaces fewest packages; then comes first in
/// `torch_candidates`.
Selection select_packages(const Request& request, TorchPolicy policy, const std::vector<Environment>& nodes,
                          const match::CandidateProvider& supply, const Catalog& catalog);

/// "2.8.0cu128" for the environment's torch: binaries suit two torches of one name alike.
std::string build_name(const Environment& environment);

/// Whether the installed torch is there and within the range, or at the place, that is asked for.
bool is_met_by_present_torch(const RequestItem& item, const Environment& environment);

/// The torches that could replace the installed one: those of an index that the user named first, and then the nearest
/// first. With none installed, the newest is first, in PyPI's CUDA where that runs.
std::vector<SelectedTorch> torch_candidates(const Request& request, const std::vector<Environment>& nodes,
                                            const Catalog& catalog);

}  // namespace fa_doctor::plan
