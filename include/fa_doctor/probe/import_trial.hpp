#pragma once

#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::probe {

/// Imports the targets in child processes, side by side, and confirms each failure in a fresh interpreter. An examined
/// package's kernel is tried too, on those cards of `machine` that `environment` is about: with --gpu, that may be
/// none. A target with no module is left out. The results are also recorded in `environment`, with the local files that
/// would hide a module from a Python that is started in `users_folder`.
std::vector<TriedImport> run_imports(const std::vector<ImportTarget>& targets, const Machine& machine,
                                     Environment& environment, const Catalog& catalog,
                                     const std::string& users_folder = "");

}  // namespace fa_doctor::probe
