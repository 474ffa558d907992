#pragma once

#include <string>

#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::probe {

/// The package that a source tree or archive builds, as far as that can be told without running its code.
std::string package_of_source(const fs::path& path);

}  // namespace fa_doctor::probe
