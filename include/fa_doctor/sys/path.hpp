#pragma once

#include "fa_doctor/sys/platform.hpp"

// On every system, a path's text is UTF-8 with forward slashes, as in a wheel, a RECORD and a URL.
#ifdef _WIN32
#include "fa_doctor/sys/windows_path.hpp"
#else
#include <filesystem>

namespace fa_doctor {

namespace fs = std::filesystem;

}  // namespace fa_doctor
#endif
