#pragma once

#include <string>

#include "fa_doctor/plan/advice.hpp"

// Steps that add or replace one package. None of them lets the installer move torch.
namespace fa_doctor::plan {

/// An `install`, or a `replace` with the version that is there; the command is left to the caller.
Step package_step(const std::string& package, const Environment& environment);

/// `fa-doctor install` for the query.
Step wheel_step(const match::Query& query, const std::optional<Wheel>& wheel, const Environment& environment,
                const Catalog& catalog, const Strings& options = {});

/// The words of the `install` command line that asks for the same as the query.
Strings install_words(const match::Query& query, const Catalog& catalog);

/// "remove a; install b 2.0, c again": what the steps do to the request's packages.
std::string describe_steps(const Steps& steps, const Request& request);

/// A step for each package, and one command that removes them all.
Steps removal_steps(const std::vector<RequestItem>& items, const Environment& environment);

/// Ordinary packages that do not depend on torch, in one command.
Steps addition_steps(const Strings& requirements, const Environment& environment);

// These four are for packages whose wheels fa-doctor does not choose, where `fix` cannot do the work: the machine is
// known only from a log, or the finding is a note.
Fix install_fix(const remedy::Install& wanted, const Environment& environment);
Fix reinstall_fix(const remedy::Reinstall& wanted, const Environment& environment);
Fix pin_fix(const Requirement& requirement, const Environment& environment);
Fix restore_fix(const std::string& package, const Environment& environment);

/// Installs the present torch again, in the same version and build.
Fix restore_torch(const Environment& environment, const Catalog& catalog);

/// Nothing unless conda installed the package into its own environment.
std::optional<Fix> conda_fix(const Requirement& requirement, const Environment& environment);

}  // namespace fa_doctor::plan
