#pragma once

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::resolve {

/// Writes a wheel that holds only this metadata, and returns its URL; nothing for a version that no wheel can have.
/// With `ranks_last`, its tag makes an installer prefer any other wheel of that version.
std::string write_stand_in(const fs::path& folder, const Metadata& metadata, bool ranks_last = false);

}  // namespace fa_doctor::resolve
