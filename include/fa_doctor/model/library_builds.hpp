#pragma once

#include <functional>

#include "fa_doctor/model/environment.hpp"

namespace fa_doctor {

/// Some packages ship one library several times: for each CUDA, torch or FFmpeg. Among the `exchangeable` libraries
/// whose names differ only in numbers or in a device, this keeps the one for this torch, and marks the others unused.
void mark_unused_variants(std::vector<LibraryReport>& libraries, const Fact<Torch>& torch,
                          const std::function<bool(const LibraryReport&)>& exchangeable);

}  // namespace fa_doctor
