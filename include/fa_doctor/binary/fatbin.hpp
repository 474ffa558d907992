#pragma once

#include <optional>

#include "fa_doctor/binary/bytes.hpp"
#include "fa_doctor/binary/object_file.hpp"
#include "fa_doctor/model/gpu_code.hpp"

namespace fa_doctor::binary {

/// Every kind of code in a section of fat-binary containers, sorted. Reads headers only.
GpuCodes read_gpu_code(ByteSource& source, Extent section);

/// The code in the first container, where the start of a file holds it whole.
std::optional<GpuCodes> first_container_code(std::string_view start);

}  // namespace fa_doctor::binary
