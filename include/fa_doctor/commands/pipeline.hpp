#pragma once

#include "fa_doctor/commands/locked_environment.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/plan_sources.hpp"
#include "fa_doctor/commands/source_builds.hpp"
#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/installer/wheel_verifier.hpp"
#include "fa_doctor/resolve/resolve.hpp"
#include "fa_doctor/transaction/execute.hpp"

namespace fa_doctor::commands {

// request -> select -> resolve -> plan -> execute, for `plan`, `download`, `install`, `fix` and `undo` alike.

struct PipelineOptions {
    enum class Purpose {
        change,  // `install`, `fix` and `undo`
        print,   // `plan`
        pins,    // `plan --format`, which lists what is installed too
        bundle,  // `download`
    };

    Purpose purpose = Purpose::change;
    const MachineOptions& machine;
    WheelOptions wheels;
    net::Settings network;
    Policy policy;
    bool from_source = false;
    bool reads_settings = true;                 // pip's or uv's configuration, which starts a process
    const LockedEnvironment* locked = nullptr;  // for a change
    transaction::Recorder* recorder = nullptr;  // likewise
};

/// How a command selects torch and its wheels.
struct Selector {
    plan::TorchPolicy policy = plan::TorchPolicy::keep;
    std::function<plan::Selection(const plan::Request&, plan::TorchPolicy)> select;  // by default, select_packages
    bool allows_part = false;
};

/// How far a request got.
struct Progress {
    PlanEnding::Kind kind = PlanEnding::Kind::refused;
    resolve::Resolved resolved;
    Plan plan;
    Findings findings;
    std::vector<TriedImport> imports;
    std::optional<ImportTrial> broken;  // the import for which it was undone
    std::optional<Environment> after;
};

/// How a change is judged.
struct Judges {
    probe::Depth depth;
    Findings faults;  // that `diagnose` finds now
    std::function<Findings(const Environment&)> diagnose;
    std::function<bool(const Progress&)> agree;  // is shown each plan before it is executed, and may stop it

    // For a search, which tries one change after another.
    std::function<bool(const Progress&)> is_worth_trying;            // is asked under --dry-run too
    std::function<bool(const probe::Machine&, Environment&)> prove;  // is asked once the files are in place

    transaction::ProjectTest project;
};

class Pipeline {
public:
    Pipeline(Machines& machines, RequirementList list, PipelineOptions options, const Catalog& catalog);

    /// The list's requirements, with the installer's own constraints, and with another torch where this one cannot run.
    plan::Request request();
    /// torch may change if that was allowed, if there is none, or if it is named and the present one will not do.
    plan::TorchPolicy torch_policy(const plan::Request& request, bool change_torch) const;

    /// Changes nothing, and downloads no package that an index describes. Ends as `planned`, `nothing_to_do`,
    /// `needs_other_torch` or `refused`.
    Progress plan(plan::Request request, const Selector& selector);

    /// Plans and executes.
    Progress carry_out(plan::Request request, const Selector& selector, const Judges& judges, Result& result);

    /// Of any project, from the indexes that the installer would ask.
    ReleaseDates& dates() { return *dates_; }

    /// Puts the findings into `result`, with fixes that are all for the plan's torch, and the plan.
    void report(const Progress& progress, Result& result);

    const net::Settings& network() const { return downloads_.network; }
    const index::SourceOptions& source_options() const { return installer_->sources(); }
    PlanSources& sources() { return *sources_; }
    installer::WheelVerifier& verifier() { return verifier_; }
    const Python& local_python() const { return installer_->python(); }
    const RequirementList& list() const { return list_; }
    const Environment& environment() const { return environment_; }

private:
    bool only_prints() const;
    using Purpose = PipelineOptions::Purpose;

    plan::Request within_dates(plan::Request request);
    Progress plan_restoration(const plan::Request& request);
    Progress plan_once(plan::Request request, const Selector& selector);
    plan::Selection select(const plan::Request& request, const Selector& selector, plan::TorchPolicy policy);
    resolve::Resolved resolve(const plan::Request& request, const Selector& selector, plan::TorchPolicy policy);
    Progress unresolved(PlanEnding::Kind kind, const plan::Request& request, plan::Selection selection,
                        Findings findings) const;
    Progress when_incomplete(const plan::Request& request, const plan::Selection& selection, const Selector& selector,
                             Findings findings);
    Progress when_resolved(resolve::Resolved resolved, Findings findings);
    Findings check_selection(const plan::Request& request, const plan::Selection& selection) const;
    bool replace_what_fails_to_import(plan::Request& request, Progress& progress);

    Machines& machines_;
    const std::vector<Environment>& nodes_;
    Environment environment_;  // what every node has
    RequirementList list_;
    PipelineOptions options_;
    const Catalog& catalog_;
    resolve::InstalledPackages installed_;
    std::vector<TriedImport> known_imports_;  // of the environment as it is
    installer::Downloads downloads_;
    installer::WheelVerifier verifier_;
    std::optional<installer::Installer> installer_;
    std::optional<PlanSources> sources_;
    std::optional<ReleaseDates> dates_;
    std::optional<SourceBuilds> builds_;
};

}  // namespace fa_doctor::commands
