#include "fa_doctor/sys/system.hpp"

#include <array>
#include <ctime>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::sys {
namespace {

std::string format_utc(int64_t time, const char* pattern) {
    const auto seconds = static_cast<time_t>(time);
    tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 64> buffer{};
    return {buffer.data(), strftime(buffer.data(), buffer.size(), pattern, &parts)};
}

std::optional<std::string> program_at(const fs::path& path) {
    for (const auto& suffix : on_windows ? Strings{".exe", ".cmd", ".bat", ""} : Strings{""}) {
        if (is_executable(path.string() + suffix)) return absolute_path(path.string() + suffix);
    }
    return std::nullopt;
}

}  // namespace

Strings path_folders() {
    Strings folders;
    const auto path = variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    for (const auto folder : text::split(path, list_separator)) {
        if (!on_windows || !folder.empty()) add_once(folders, folder.empty() ? "." : fs::path(folder).string());
    }
    return folders;
}

std::optional<std::string> which(const std::string& program) {
    if (text::contains(fs::path(program).native(), "/")) return program_at(program);
    for (const fs::path folder : path_folders()) {
        if (auto found = program_at(folder / program)) return found;
    }
    return std::nullopt;
}

int64_t unix_time() { return std::time(nullptr); }
std::string format_date(int64_t time) { return format_utc(time, "%Y-%m-%d"); }
std::string format_time(int64_t time) { return format_utc(time, "%Y-%m-%d %H:%M UTC"); }
std::string format_iso_time(int64_t time) { return format_utc(time, "%Y-%m-%dT%H:%M:%SZ"); }

}  // namespace fa_doctor::sys
