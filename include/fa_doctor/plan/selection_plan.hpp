#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/plan/selection.hpp"

// A selection as a plan to show, and why none could be chosen.
namespace fa_doctor::plan {

/// Its commands are the installer's own, so they also serve a machine that is only described.
Plan plan_of(const Selection& selection, const Environment& environment, const Catalog& catalog);

Steps build_steps(const Selection& selection, const Catalog& catalog);
/// A path, or a requirement for the source on the index.
std::string source_to_build(const RequestItem& item, const Environment& environment, const Catalog& catalog);

/// An item for exactly what was chosen of each package, torch first. An ordinary package keeps its range.
std::vector<RequestItem> pins_of(const Selection& selection, const Catalog& catalog);

/// Nothing for a torch that no index has.
std::optional<RequestItem> pin_of_present_torch(const Environment& environment, const Catalog& catalog);

/// How to ask the installer for the item, in a requirements file or on a command line.
std::string requirement_text(const RequestItem& item);

/// Both are for a selection that changes torch.
std::string why_this_torch(const Selection& selection);
std::string describe_going_back(const Selection& selection, const Environment& environment);

/// A step's reason, which also names whoever built the wheel if its makers did not.
std::string with_publisher(const std::string& why, const Wheel& wheel);

/// An error for each item that the selection leaves unmet, with what giving up each of the others would allow.
Findings explain_unmet(const Selection& selection, const Request& request, TorchPolicy policy,
                       const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                       const Catalog& catalog);

/// "torch 2.10.0 with CUDA 12.8".
std::string torch_text(const Environment& environment);

/// The places that the user named for packages, but for PyTorch's index, which an item names by its `torch_backend`.
std::vector<RequirementList::Option> index_options_of(const Selection& selection);
Strings index_words_of(const Selection& selection);

}  // namespace fa_doctor::plan
