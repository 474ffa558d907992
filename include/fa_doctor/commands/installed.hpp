#pragma once

#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/resolve/input.hpp"

namespace fa_doctor::commands {

/// What the resolver must know of an environment's packages. With a `machine`, it also notes in `environment` which of
/// them conda owns and which came from no index.
resolve::InstalledPackages read_installed(Environment& environment, const probe::Machine* machine,
                                          const Catalog& catalog);

}  // namespace fa_doctor::commands
