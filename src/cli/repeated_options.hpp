#pragma once

#include "fa_doctor/cli/command_line.hpp"

// The options of this run that the commands which it prints must have too. One that its variable gives is left out.
namespace fa_doctor::cli {

void repeat_options(const commands::MachineOptions& machine, const index::SourceOptions& sources,
                    const net::Settings& network, report::Launch& launch);
void repeat_options(const commands::WheelOptions& wheels, report::Launch& launch);
void repeat_options(const commands::Policy& policy, const net::Settings& network, report::Launch& launch);

}  // namespace fa_doctor::cli
