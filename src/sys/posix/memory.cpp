#include "fa_doctor/sys/memory.hpp"

#include <sys/mman.h>

#include <cstring>

namespace fa_doctor::sys {

void release_pages(std::string_view mapped_file) {
    if (!mapped_file.empty()) madvise(const_cast<char*>(mapped_file.data()), mapped_file.size(), MADV_DONTNEED);
}

size_t find_bytes(std::string_view bytes, std::string_view part, size_t from) {
    const void* hit =
        from < bytes.size() ? memmem(&bytes[from], bytes.size() - from, &part.front(), part.size()) : nullptr;
    return hit == nullptr ? bytes.npos : static_cast<const char*>(hit) - bytes.data();
}

}  // namespace fa_doctor::sys
