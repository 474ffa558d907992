#pragma once

#include <filesystem>

namespace fa_doctor {

namespace fs = std::filesystem;

}  // namespace fa_doctor
