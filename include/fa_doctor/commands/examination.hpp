#pragma once

#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/diagnose/scope.hpp"

// What `check` and `fix` share: which packages they are about, and what is found of them.
namespace fa_doctor::commands {

/// Throws a usage error for an argument that is no package's name.
diagnose::Scope scope_of(const Strings& packages, const Strings& required, bool all_extensions, const Catalog& catalog);

probe::Depth depth_for(const diagnose::Scope& scope);

/// A look at all that is installed is not about a default package that is absent.
diagnose::Scope fitted_to(diagnose::Scope scope, const std::vector<Environment>& nodes, const Catalog& catalog);

Findings examine(const std::vector<Environment>& nodes, const diagnose::Scope& scope, const Catalog& catalog);

}  // namespace fa_doctor::commands
