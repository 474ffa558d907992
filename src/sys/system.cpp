#include "fa_doctor/sys/system.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::sys {
namespace {

utsname system_names() {
    utsname names{};
    uname(&names);
    return names;
}

std::string format_utc(int64_t time, const char* pattern) {
    const auto seconds = static_cast<time_t>(time);
    tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 64> buffer{};
    return {buffer.data(), strftime(buffer.data(), buffer.size(), pattern, &parts)};
}

}  // namespace

std::optional<std::string> variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

Strings path_folders() {
    Strings folders;
    const auto path = variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    for (const auto folder : text::split(path, ':')) add_once(folders, folder.empty() ? "." : std::string(folder));
    return folders;
}

std::optional<std::string> which(const std::string& program) {
    if (text::contains(program, "/")) {
        return is_executable(program) ? std::optional(absolute_path(program)) : std::nullopt;
    }
    for (const fs::path folder : path_folders()) {
        if (is_executable(folder / program)) return absolute_path(folder / program);
    }
    return std::nullopt;
}

std::string own_executable() { return real_path("/proc/self/exe"); }

std::string user_cache_folder() {
    if (auto folder = variable_text("XDG_CACHE_HOME"); folder.starts_with('/')) return folder;
    const fs::path home = variable_text("HOME");
    return home.empty() ? fs::path(temporary_folder()) / ("cache-" + std::to_string(geteuid())) : home / ".cache";
}

std::string temporary_folder() {
    const auto folder = variable_text("TMPDIR");
    return is_folder(folder) ? absolute_path(folder) : "/tmp";
}

std::string host_name() { return system_names().nodename; }
std::string cpu_architecture() { return system_names().machine; }
std::string kernel_release() { return system_names().release; }

std::string glibc_version() {
#ifdef __GLIBC__
    std::array<char, 64> buffer{};
    confstr(_CS_GNU_LIBC_VERSION, buffer.data(), buffer.size());
    return std::string(text::first_dotted_number(buffer.data()));
#else
    return "";
#endif
}

uint64_t usable_cores() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
}

bool is_root() { return geteuid() == 0; }

std::pair<uint64_t, uint64_t> open_file_limits() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return {limit.rlim_cur, limit.rlim_max};
}

int64_t unix_time() { return std::time(nullptr); }
std::string format_date(int64_t time) { return format_utc(time, "%Y-%m-%d"); }
std::string format_time(int64_t time) { return format_utc(time, "%Y-%m-%d %H:%M UTC"); }
std::string format_iso_time(int64_t time) { return format_utc(time, "%Y-%m-%dT%H:%M:%SZ"); }

bool is_terminal(Stream stream) { return isatty(static_cast<int>(stream)) != 0; }

size_t terminal_width() {
    winsize size{};
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
        if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col >= 20) return size.ws_col;
    }
    return 80;
}

void* open_library(const std::string& name) { return dlopen(name.c_str(), RTLD_LAZY); }

void* find_function(void* library, const char* name) { return dlsym(library, name); }

}  // namespace fa_doctor::sys
