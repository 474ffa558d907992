#include "native.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <random>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::sys {
namespace {

struct Links {
    std::mutex mutex;
    std::map<std::string, std::string, std::less<>> targets;
};

Links& own_links() {
    static Links links;
    return links;
}

std::string past_links(std::string path, LastLink last) {
    auto& [mutex, targets] = own_links();
    const std::scoped_lock lock(mutex);
    size_t end = last == LastLink::followed ? path.size() : path.rfind('/');
    for (; !targets.empty() && end != path.npos && end > 0; end = path.rfind('/', end - 1)) {
        if (const auto link = targets.find(std::string_view(path).substr(0, end)); link != targets.end())
            return link->second + path.substr(end);
    }
    return path;
}

}  // namespace

std::wstring to_utf16(std::string_view text) {
    std::wstring wide(text.size(), L'\0');
    const auto size = static_cast<int>(text.size());
    wide.resize(MultiByteToWideChar(CP_UTF8, 0, std::string(text).c_str(), size, wide.data(), size));
    return wide;
}

std::string to_utf8(std::wstring_view text) {
    std::string narrow(text.size() * 3, '\0');
    const auto size = static_cast<int>(text.size());
    narrow.resize(
        WideCharToMultiByte(CP_UTF8, 0, std::wstring(text).c_str(), size, narrow.data(), size * 3, nullptr, nullptr));
    return narrow;
}

std::string without_length_limit(const fs::path& path) {
    const auto whole = text::replace_all(path.native(), "/", "\\");
    return whole.starts_with(R"(\\)") ? R"(\\?\UNC)" + whole.substr(1) : R"(\\?\)" + whole;
}

std::wstring native_path(const fs::path& path, LastLink last) {
    return path.empty() ? L"" : to_utf16(without_length_limit(past_links(absolute_path(path), last)));
}

void add_link(const fs::path& target, const fs::path& link) {
    const std::scoped_lock lock(own_links().mutex);
    own_links().targets[absolute_path(link)] = absolute_path(target);
}

void forget_links_in(const fs::path& path) {
    auto& [mutex, targets] = own_links();
    const auto whole = absolute_path(path);
    const std::scoped_lock lock(mutex);
    targets.erase(whole);
    targets.erase(targets.lower_bound(whole + '/'), targets.lower_bound(whole + char{'/' + 1}));
}

fs::path random_path(const fs::path& folder) {
    for (;;) {
        auto path = folder / fmt::format("fa-doctor-{:08x}", std::random_device()());
        if (!link_status(path)) return path;
    }
}

int open_handle(const fs::path& path, DWORD access, DWORD disposition, DWORD flags, LastLink last) {
    return descriptor_of(
        CreateFileW(native_path(path, last).c_str(), access, share_all, nullptr, disposition, flags, nullptr));
}

bool close_handle(int descriptor) {
    const DWORD error = GetLastError();
    if (descriptor >= 0) CloseHandle(handle_of(descriptor));
    SetLastError(error);
    return descriptor >= 0;
}

}  // namespace fa_doctor::sys
