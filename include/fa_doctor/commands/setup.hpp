#pragma once

#include "fa_doctor/commands/pipeline.hpp"

namespace fa_doctor::commands {

/// Carries out an install. Where its imports fail, it undoes that and tries other versions of the packages that it
/// adds: those of the project's day, and the cures that `fix` would find. Only the last attempt is committed.
Progress set_up(const plan::Request& request, const Selector& selector, Judges judges, Pipeline& pipeline,
                const probe::Machine& machine, const Catalog& catalog, Result& result);

}  // namespace fa_doctor::commands
