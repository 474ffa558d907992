#pragma once

#include <string_view>

namespace fa_doctor::sys {

/// Gives back the pages read so far of a whole MappedFile. Its bytes stay valid, and are paged in again on use.
void release_pages(std::string_view mapped_file);

/// As `bytes.find(part, from)`, and several times as fast in megabytes of binary data.
size_t find_bytes(std::string_view bytes, std::string_view part, size_t from);

}  // namespace fa_doctor::sys
