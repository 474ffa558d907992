#pragma once

#include <optional>
#include <string>

#include "fa_doctor/install/goal.hpp"
#include "fa_doctor/install/installer.hpp"
#include "fa_doctor/install/vetting.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/transaction/target.hpp"

namespace fa_doctor::install {

/// What the user allows and wants.
struct Policy {
    std::string installer;  // "pip", "uv", or empty for pip where there is one
    bool upgrade = false;
    bool reinstall = false;
    bool dry_run = false;
    bool break_system_packages = false;
    bool force = false;
};

/// One install, from the moment that the environment is locked and known to be whole.
struct Job {
    const Goal& goal;
    const Policy& policy;
    probe::Machine& machine;
    Environment& environment;  // the machine's, with the stated facts on top; it follows what is installed
    const Target& target;
    const Installer& installer;
    const Downloads& downloads;
    const match::WheelSupply& wheels;
    const Knowledge& knowledge;

    /// The installed copy of the goal's package, or null.
    const Package* present() const { return environment.package(goal.package()); }
};

/// What is known so far. It outlives a failure, which is then reported with it.
struct Progress {
    Findings findings;
    std::optional<match::Choice> choice;
    std::optional<Plan> plan;
};

struct Conclusion {
    enum class Kind { refused, kept, planned, installed, undone };

    Kind kind = Kind::refused;
    std::string package;
    std::string version;  // of the copy that is kept
    std::string wheel;    // the file name of the one that is planned
    std::string site;
    Strings installed;  // each as NAME==VERSION
    bool follows_recovery = false;

    bool is_failure() const { return kind == Kind::refused || kind == Kind::undone; }
};

/// How a change of several packages ends.
enum class StackEnd { nothing_to_do, planned, needs_other_torch, needs_consent, refused, declined, undone, done };

/// Makes a plan and, unless this is a dry run, carries it out.
Conclusion run(const Job& job, Progress& progress);

}  // namespace fa_doctor::install
