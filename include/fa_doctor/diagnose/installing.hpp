#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/model/wheel.hpp"

// The findings that only an install raises.
namespace fa_doctor::diagnose {

struct Readiness {
    bool may_install = true;
    Findings findings;  // where it may, its errors have become warnings
};

/// Whether Python, torch and the GPUs allow an install of the packages. With none that is tied to torch, torch need not
/// be there.
Readiness check_readiness(const Environment& environment, const Strings& packages, bool forced, const Catalog& catalog);

/// What would stand in the way of the packages in the environment that a plan leaves.
Findings check_plan_prerequisites(const Environment& planned, const Strings& packages, const Catalog& catalog);

/// What is left to say of the packages that were installed, after an install that succeeded.
Findings about_installed(const Findings& findings, const Steps& steps, const Findings& said_already);

/// The findings of a trial as they weigh on an install. A fault of the driver never undoes one, and --force overrides
/// all but a failed import or the import of another copy.
Findings weigh_trial(Findings findings, const ImportTrial& trial, bool forced);

/// An error for each copy that Python would go on importing after the install.
Findings check_copies_in_front(const std::string& package, std::vector<Shadow> copies, const Environment& environment,
                               const Catalog& catalog);

/// Says whether a constraint allows a version: as a note if it does, and else with `severity`.
Finding name_constraint(const Dependency& constraint, const Version& version, Severity severity);

/// That a package would have to be replaced, but came from a folder, git or a URL.
Finding kept_for_its_source(const std::string& package, const std::string& why, const Environment& environment);

/// That the user had changed files of a package that was replaced.
Finding kept_patches(const std::string& package, const Strings& files, const std::string& folder);

Finding not_resolved(const std::string& reason);

/// For a package that was not found under --no-index, which once left out only the publishers.
Finding no_index_was_given();

/// That a bundle cannot hold a package, or that `install --offline` could not take it from there.
Finding not_for_a_bundle(const std::string& package, const std::string& why);

/// A wheel for a neighbouring torch must prove itself wherever there is a GPU to try it on.
Findings check_wheel_for_other_torch(const Wheel& wheel, const ImportTrial& trial, bool forced);

/// `first_by` and `second_by` name who asks.
Finding conflicting_dependencies(const Dependency& first, const std::string& first_by, const Dependency& second,
                                 const std::string& second_by);

/// That the installer found no version in some range. `reasons` say why that range was asked for.
Finding no_release(const std::string& installers_answer, const Strings& reasons);

Finding torch_index_out_of_reach(const std::string& reason);

Finding slides_back(const std::string& package, const Version& installed, const Version& offered,
                    const std::string& why);

/// The findings of a staged environment that forbid the change: errors that it would bring, errors that it was to mend
/// and does not, and pins that it would break. `touched` are the packages that it adds, replaces or removes.
Findings harm_of_change(const Environment& before, const Findings& old_findings, const Environment& after,
                        const Findings& new_findings, const Strings& touched);

/// That the next sync of a uv or Poetry project undoes a change, with the commands that record it.
Finding undone_by_sync(const std::string& tool, const std::vector<Command>& commands);

Finding owned_by_conda(const std::string& package);
/// `overwritten` has each package whose files another one took the place of.
Findings check_overwritten(const std::map<std::string, std::string>& overwritten, const Catalog& catalog);
Finding unsafe_wheel(const std::string& package, const std::string& label, const std::string& reason);
Finding vanished_wheel(const Wheel& wheel, const std::string& reason);
Finding unverified_wheel(const Wheel& wheel, const std::string& sha256);

}  // namespace fa_doctor::diagnose
