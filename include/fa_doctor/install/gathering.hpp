#pragma once

#include "fa_doctor/install/closure.hpp"
#include "fa_doctor/install/needed_wheels.hpp"
#include "fa_doctor/plan/selection.hpp"

// Getting every package of a stack. What a package needs shows only once it is at hand, so the plan grows on the way.
namespace fa_doctor::install {

/// Where the packages are put: a stage beside the environment, or a folder of wheels.
struct Depot {
    Fetcher fetcher;
    std::function<void(const std::vector<SoundWheel>&)> add_wheels;

    // Only a stage has these.

    /// The machine as it would be with the closure's changes. It lasts until the next call.
    std::function<probe::Machine&(const Closure&)> look;
    std::function<Wheel(const plan::RequestItem&, const probe::Machine& staged)> build;
    std::function<Findings(const Environment&)> diagnose;
};

struct GatheringJob {
    const plan::Request& wishes;
    plan::TorchPolicy policy = plan::TorchPolicy::keep;
    const std::vector<Environment>& nodes;
    const Environment& environment;   // what all the nodes have
    std::vector<Metadata> installed;  // where their requirements are known
    const Findings& old_findings;
    const match::WheelSupply& wheels;
    const Downloads& downloads;
    const Knowledge& knowledge;
    bool forced = false;
};

struct Gathered {
    Closure closure;
    std::vector<SoundWheel> wheels;
    plan::Selection stack;  // that was begun with; or, where another torch turned out to be needed, the one with it
    Strings wished;         // the packages that were not only needed by another
    Findings findings;      // an error means that it cannot be done
};

Gathered gather(plan::Selection stack, const GatheringJob& job, const Depot& depot);

}  // namespace fa_doctor::install
