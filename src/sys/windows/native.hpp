#pragma once

#include <windows.h>

#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"

// Between our values and Windows' own.
namespace fa_doctor::sys {

inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

/// Calls a function of the kind that fills a buffer, or says how large one must be.
template <class Fill>
std::wstring text_from(Fill fill) {
    std::wstring buffer(MAX_PATH, L'\0');
    DWORD size = 0;
    while ((size = fill(buffer.data(), static_cast<DWORD>(buffer.size()))) >= buffer.size()) buffer.resize(size * 2);
    buffer.resize(size);
    return buffer;
}

enum class LastLink { followed, kept };

/// Absolute, of any length, and past the links of `make_link`.
std::wstring native_path(const fs::path& path, LastLink last = LastLink::followed);
void add_link(const fs::path& target, const fs::path& link);
void forget_links_in(const fs::path& path);

/// A name that is not taken, in that folder.
fs::path random_path(const fs::path& folder);

/// -1 where it fails. No child inherits it.
int open_handle(const fs::path& path, DWORD access, DWORD disposition = OPEN_EXISTING, DWORD flags = 0,
                LastLink last = LastLink::followed);

// NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a small number
inline HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(static_cast<intptr_t>(descriptor)); }
inline int descriptor_of(HANDLE handle) {
    return handle == nullptr ? -1 : static_cast<int>(reinterpret_cast<intptr_t>(handle));
}

/// Returns whether there was one, and keeps the last error.
bool close_handle(int descriptor);

}  // namespace fa_doctor::sys
