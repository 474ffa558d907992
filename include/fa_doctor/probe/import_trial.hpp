#pragma once

#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::probe {

/// Imports torch and the package in a child. Then it tries plain torch, and the package's kernel if it has a trial
/// call, on those cards of `machine` that `environment` is about: with --gpu, that may be none of them.
ImportTrial run_import_trial(const Machine& machine, const Environment& environment, const std::string& name,
                             const Package& package, const Catalog& catalog);

/// Imports the modules of an ordinary package, and nothing before them.
ImportTrial run_plain_import(const Environment& environment, const std::string& name, const Package& package);

/// Tries every package that was examined, or torch alone, and records the results in `environment`.
void run_import_trials(const Machine& machine, Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::probe
