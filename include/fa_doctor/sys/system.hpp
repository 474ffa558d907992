#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fa_doctor/sys/platform.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::sys {

/// Readies the terminal, and returns the program's arguments in UTF-8.
Strings start_program(int count, char** arguments);

int last_error();
std::string error_text(int number);
int process_id();

Strings variable_names();
std::optional<std::string> variable(const std::string& name);

/// Empty where the variable is unset.
inline std::string variable_text(const std::string& name) { return variable(name).value_or(""); }

/// The first executable of that name on PATH; a name with a slash stands for itself.
std::optional<std::string> which(const std::string& program);
Strings path_folders();
std::string own_executable();

std::string home_folder();

/// Where the system has a program of that name keep each. There is no state folder without a home.
std::string cache_folder_of(const std::string& program);
std::optional<std::string> state_folder_of(const std::string& program);
std::string temporary_folder();

std::string host_name();
std::string cpu_architecture();
std::string kernel_release();

/// Of the C library that this program runs on; empty for any but glibc.
std::string glibc_version();

/// What only Windows has, or has to be asked for.
struct WindowsSystem {
    std::string folder;  // System32
    std::string cpu;
    uint64_t memory = 0;
    bool allows_long_paths = false;
    std::string proxy;  // of the user's Internet settings; empty for none
    std::string proxy_exceptions;
};
std::optional<WindowsSystem> windows_system();

uint64_t usable_cores();
bool is_root();

/// The soft limit and the hard one.
std::pair<uint64_t, uint64_t> open_file_limits();

inline constexpr int64_t seconds_per_day = 86400;
int64_t unix_time();

/// "2026-08-22" and "2026-08-22 14:05 UTC".
std::string format_date(int64_t time);
std::string format_time(int64_t time);
std::string format_iso_time(int64_t time);

enum class Stream { in, out, err };
bool is_terminal(Stream stream);
size_t terminal_width();

/// Opens a shared library for good and returns a handle for `find_function`, or null.
void* open_library(const std::string& name);
void* find_function(void* library, const char* name);

}  // namespace fa_doctor::sys
