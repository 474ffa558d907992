#pragma once

#include <string>

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/plan/source_build.hpp"

namespace fa_doctor::installer {

/// Builds a wheel from a requirement or a local source tree, writing to neither the environment nor the tree. The wheel
/// and build.log stay in a new folder of the cache. `view` holds packages that are not installed yet, or is empty.
Wheel build_and_keep(const std::string& package, const std::string& source, const Environment& environment,
                     Installer& installer, const std::string& cache_folder, const std::string& view,
                     const Catalog& catalog);

}  // namespace fa_doctor::installer
