#pragma once

#include "fa_doctor/install/gathering.hpp"
#include "fa_doctor/install/job.hpp"

// One transaction for a whole stack: resolve, fetch, stage, vet, journal, move in, import, commit.
namespace fa_doctor::install {

struct StackJob {
    const plan::Request& wishes;
    plan::TorchPolicy torch_policy = plan::TorchPolicy::keep;
    const Policy& policy;
    probe::Machine& machine;
    const probe::Depth& depth;              // to which it was probed
    const std::vector<Environment>& nodes;  // only the machine's own, with the stated facts on top
    const Findings& findings;
    const Target& target;
    const Installer& installer;
    const Downloads& downloads;
    const match::WheelSupply& wheels;
    const Knowledge& knowledge;
    std::function<Findings(const Environment&)> diagnose;

    /// Asked again where the plan has come to replace or remove more than was agreed to. Empty where nobody is asked.
    std::function<bool(const Plan&)> confirm;
};

struct StackOutcome {
    StackEnd kind = StackEnd::refused;
    Plan plan;
    Findings findings;
    Strings installed;  // each as NAME==VERSION
    std::optional<Environment> after;
};

StackOutcome run(const plan::Selection& stack, const StackJob& job);

/// For a dry run: passes over the wheels that a look over the network shows to be wrong.
Findings vet_without_download(plan::Selection& stack, const StackJob& job);

}  // namespace fa_doctor::install
