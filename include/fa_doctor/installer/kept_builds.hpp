#pragma once

#include <string>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::installer {

/// The logs and wheels that --from-source left under CACHE/builds. A folder counts only if it has the name that we
/// give, SECONDS-HASH, and holds nothing but a build.log and at most one wheel.
Strings kept_build_files(const std::string& cache_folder);

}  // namespace fa_doctor::installer
