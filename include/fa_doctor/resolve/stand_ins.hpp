#pragma once

#include <filesystem>

#include "fa_doctor/pep/metadata.hpp"

namespace fa_doctor::resolve {

/// Writes a wheel that holds only this metadata, and returns its URL; nothing for a version that no wheel can have.
std::string write_stand_in(const std::filesystem::path& folder, const Metadata& metadata);

}  // namespace fa_doctor::resolve
