#pragma once

#include "fa_doctor/commands/requests.hpp"
#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/plan/selection.hpp"

namespace fa_doctor::commands {

// The requirements on a command line, and the command that asks for the same again.

Requirements or_default_package(Requirements given, const Catalog& catalog);

/// Reads the arguments and files, before anything is locked.
RequirementList read_arguments(const Requirements& given, const MachineOptions& machine, const WheelOptions& options,
                               net::Settings& network, const Catalog& catalog,
                               const std::string& installer_choice = "");

/// With `torch`, that takes the place of any that was asked for.
Strings install_words(const Requirements& given, bool with_change_torch, const plan::SelectedTorch* torch = nullptr);

}  // namespace fa_doctor::commands
