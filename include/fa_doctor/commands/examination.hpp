#pragma once

#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/diagnose/scope.hpp"

// What `check` and `fix` share: which packages they are about, and what is found of them.
namespace fa_doctor::commands {

/// Removes and returns the arguments that are paths: those that have a separator, are `.` or end in `.py`.
Strings take_paths(Strings& arguments);

/// Throws a usage error for an argument that is no package's name.
diagnose::Scope scope_of(const Strings& packages, const Strings& required, bool all_extensions, const Catalog& catalog);

probe::Depth depth_for(const diagnose::Scope& scope);

/// A look at all that is installed is not about a default package that is absent.
diagnose::Scope fitted_to(diagnose::Scope scope, const std::vector<Environment>& nodes, const Catalog& catalog);

/// Imports the packages in scope, or with `paths` what their code imports, and records that in `environment`. What it
/// holds already is not tried again. Returns what is wrong with the code's imports that no trial shows.
Findings import_for_real(const diagnose::Scope& scope, const Strings& paths, const probe::Machine& machine,
                         Environment& environment, const Catalog& catalog);

Findings examine(const std::vector<Environment>& nodes, const diagnose::Scope& scope, const Catalog& catalog);

}  // namespace fa_doctor::commands
