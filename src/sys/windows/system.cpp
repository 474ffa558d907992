#include "fa_doctor/sys/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "fa_doctor/sys/files.hpp"
#include "native.hpp"

namespace fa_doctor::sys {
namespace {

HANDLE handle_of(Stream stream) { return GetStdHandle(STD_INPUT_HANDLE - static_cast<DWORD>(stream)); }

/// The shell's console stays as it is after us, but for escape sequences, which its own prompt uses too.
void prepare_console() {
    static const UINT earlier_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    std::setvbuf(stdout, nullptr, _IOFBF, size_t{64} << 10);  // else a console gets each byte of a letter by itself
    std::atexit([] { std::fflush(nullptr), SetConsoleOutputCP(earlier_code_page); });
    for (const auto stream : {Stream::out, Stream::err}) {
        _setmode(static_cast<int>(stream), _O_BINARY);
        if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode) != 0)
            SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
}

template <class Value>
Value setting(HKEY root, const wchar_t* key, const wchar_t* name) {
    Value value{};
    DWORD size = sizeof value;
    RegGetValueW(root, key, name, RRF_RT_ANY, nullptr, &value, &size);
    return value;
}

std::string text_setting(HKEY root, const wchar_t* key, const wchar_t* name) {
    return std::string(text::trim(to_utf8(setting<std::array<wchar_t, 8192>>(root, key, name).data())));
}

fs::path local_data_of(const std::string& program) {
    const auto folder = variable_text("LOCALAPPDATA");
    return fs::path(folder.empty() ? temporary_folder() : folder) / program;
}

}  // namespace

Strings start_program(int /*count*/, char** /*arguments*/) {
    // Children inherit it, so that no "Entry Point Not Found" waits for a click.
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    prepare_console();
    int count = 0;
    wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
    Strings arguments;
    std::transform(words, words + count, std::back_inserter(arguments), to_utf8);
    LocalFree(static_cast<void*>(words));
    return arguments;
}

int last_error() { return static_cast<int>(GetLastError()); }

std::string error_text(int number) {
    std::array<wchar_t, 512> words{};
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, number, 0, words.data(),
                   words.size(), nullptr);
    return fmt::format("{} (WinError {})", text::trim(to_utf8(words.data()), ". \r\n"), number);
}

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

Strings variable_names() {
    Strings names;
    wchar_t* block = GetEnvironmentStringsW();
    for (const wchar_t* entry = block; *entry != L'\0'; entry += wcslen(entry) + 1) {
        if (*entry != L'=') names.emplace_back(text::before(to_utf8(entry), "="));  // "=C:" is a drive's working folder
    }
    FreeEnvironmentStringsW(block);
    return names;
}

std::optional<std::string> variable(const std::string& name) {
    const auto wide = to_utf16(name);
    if (GetEnvironmentVariableW(wide.c_str(), nullptr, 0) == 0) return std::nullopt;
    return to_utf8(
        text_from([&](wchar_t* buffer, DWORD size) { return GetEnvironmentVariableW(wide.c_str(), buffer, size); }));
}

std::string own_executable() {
    return real_path(
        to_utf8(text_from([](wchar_t* buffer, DWORD size) { return GetModuleFileNameW(nullptr, buffer, size); })));
}

std::string home_folder() { return fs::path(variable_text("USERPROFILE")); }
std::string cache_folder_of(const std::string& program) { return local_data_of(program) / "cache"; }
std::optional<std::string> state_folder_of(const std::string& program) { return local_data_of(program) / "state"; }

std::string temporary_folder() {
    return absolute_path(to_utf8(text_from([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); })));
}

std::string host_name() { return variable_text("COMPUTERNAME"); }
std::string cpu_architecture() { return "amd64"; }
std::string kernel_release() { return ""; }
std::string glibc_version() { return ""; }

std::optional<WindowsSystem> windows_system() {
    MEMORYSTATUSEX memory{.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    const auto* processor = LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)";
    const auto* file_system = LR"(SYSTEM\CurrentControlSet\Control\FileSystem)";
    const auto* internet = LR"(Software\Microsoft\Windows\CurrentVersion\Internet Settings)";
    // It is "host:port", or "http=host:port;https=host:port".
    const auto proxies = setting<DWORD>(HKEY_CURRENT_USER, internet, L"ProxyEnable") != 0
                             ? text_setting(HKEY_CURRENT_USER, internet, L"ProxyServer")
                             : "";
    const auto exceptions = text_setting(HKEY_CURRENT_USER, internet, L"ProxyOverride");
    return WindowsSystem{.folder = absolute_path(to_utf8(text_from(GetSystemDirectoryW))),
                         .cpu = text_setting(HKEY_LOCAL_MACHINE, processor, L"ProcessorNameString"),
                         .memory = memory.ullTotalPhys,
                         .allows_long_paths = setting<DWORD>(HKEY_LOCAL_MACHINE, file_system, L"LongPathsEnabled") != 0,
                         .proxy = text::contains(proxies, "=")
                                      ? std::string(text::before(text::after(proxies, "https="), ";"))
                                      : proxies,
                         .proxy_exceptions = text::replace_all(text::replace_all(exceptions, "*.", ""), ";", ",")};
}

uint64_t usable_cores() { return std::max<DWORD>(1, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)); }
bool is_root() { return false; }
std::pair<uint64_t, uint64_t> open_file_limits() { return {}; }

bool is_terminal(Stream stream) {
    DWORD mode = 0;
    return GetConsoleMode(handle_of(stream), &mode) != 0;
}

size_t terminal_width() {
    for (const auto stream : {Stream::out, Stream::err}) {
        CONSOLE_SCREEN_BUFFER_INFO screen{};
        const int width = GetConsoleScreenBufferInfo(handle_of(stream), &screen) != 0
                              ? screen.srWindow.Right - screen.srWindow.Left + 1
                              : 0;
        if (width >= 20) return width;
    }
    return 80;
}

// A bare name is looked for only in the system's own folder, and never in the working one.
void* open_library(const std::string& name) {
    return LoadLibraryExW(to_utf16(text::replace_all(name, "/", "\\")).c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
}

void* find_function(void* library, const char* name) {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

}  // namespace fa_doctor::sys
