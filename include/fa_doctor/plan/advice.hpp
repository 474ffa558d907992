#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/plan/fix.hpp"
#include "fa_doctor/plan/repair.hpp"

namespace fa_doctor::plan {

/// A way forward when no wheel fits.
struct Suggestion {
    enum class Kind { requirement, torch, python, source, without, ask, alternative };

    Kind kind = Kind::without;
    Fix fix;
    std::optional<Wheel> wheel;  // what would fit afterwards
    bool is_a_fix = false;       // some finding's fix is this very suggestion
};

struct AdvisedFinding {
    Finding finding;
    Fix fix;
};

/// The one thing to do first.
struct NextStep {
    Fix fix;
    std::vector<size_t> findings;  // indexes into Advice::findings of those that the step answers
    std::optional<size_t> suggestion;
    size_t node = 0;  // on which the step is run
};

struct Advice {
    std::vector<AdvisedFinding> findings;
    std::vector<Suggestion> suggestions;  // smallest change first
    std::optional<Command> install_command;
    std::optional<Command> fix_command;  // where `fix` has something to do
    Plan plan;                           // the steps of every error and warning together
    std::optional<NextStep> next;
};

/// What advice is worked out from.
struct AdviceInput {
    const std::vector<Environment>& nodes;
    const Catalog& catalog;
    const match::CandidateProvider& wheels;

    /// The command's own search for a wheel, if it made one.
    const match::MatchResult* choice = nullptr;

    /// Whether a copy that is installed and works makes the chosen wheel unnecessary.
    bool keeps_working_copy = false;
    bool offers_install = false;

    /// What `fix` would do of these findings. If that changes torch, every fix is for the torch that it leaves.
    /// Its selection may hold nothing but that torch.
    const Repair* repair = nullptr;
    std::string log;  // that the findings are from
};

/// Turns the findings' remedies into steps. They move torch to one version at most, which `select_packages` chooses.
Advice advise(const Findings& findings, const AdviceInput& input);

}  // namespace fa_doctor::plan
