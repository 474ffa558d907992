#include "fa_doctor/sys/system.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::sys {
namespace {

utsname system_names() {
    utsname names{};
    uname(&names);
    return names;
}

}  // namespace

Strings start_program(int count, char** arguments) { return {arguments, arguments + count}; }

int last_error() { return errno; }
std::string error_text(int number) { return std::generic_category().message(number); }
int process_id() { return getpid(); }

Strings variable_names() {
    Strings names;
    for (char** entry = environ; *entry != nullptr; ++entry) names.emplace_back(text::before(*entry, "="));
    return names;
}

std::optional<std::string> variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::string own_executable() { return real_path("/proc/self/exe"); }

std::string home_folder() { return variable_text("HOME"); }

std::string cache_folder_of(const std::string& program) {
    if (const fs::path folder = variable_text("XDG_CACHE_HOME"); folder.is_absolute()) return folder / program;
    const fs::path home = home_folder();
    return (home.empty() ? fs::path(temporary_folder()) / ("cache-" + std::to_string(geteuid())) : home / ".cache") /
           program;
}

std::optional<std::string> state_folder_of(const std::string& program) {
    fs::path state = variable_text("XDG_STATE_HOME");
    if (!state.is_absolute()) state = fs::path(home_folder()) / ".local/state";
    return state.is_absolute() ? std::optional<std::string>(state / program) : std::nullopt;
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

std::optional<WindowsSystem> windows_system() { return std::nullopt; }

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
