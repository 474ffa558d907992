#pragma once

#include "fa_doctor/util/text.hpp"

// What a project's surroundings tell.
namespace fa_doctor::probe {

/// "2023-12-15": of the last commit to any of the files, in the repository of the first. Empty where git cannot tell.
std::string day_of_last_commit(const Strings& files);

/// The names of all that conda installed there, be they Python's packages or not.
Strings conda_packages(const std::string& prefix);

}  // namespace fa_doctor::probe
