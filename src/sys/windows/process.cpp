#include "fa_doctor/sys/process.hpp"

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <memory>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/stall.hpp"
#include "fa_doctor/sys/system.hpp"
#include "native.hpp"

namespace fa_doctor::sys {
namespace {

/// As the C runtime splits it again: backslashes count double before a quotation mark.
std::string quoted_argument(std::string_view argument) {
    if (!argument.empty() && argument.find_first_of(" \t\n\v\"&|<>^()") == argument.npos) return std::string(argument);
    std::string quoted = "\"";
    size_t backslashes = 0;
    for (const char c : argument) {
        quoted.append(c == '"' ? backslashes + 1 : 0, '\\') += c;
        backslashes = c == '\\' ? backslashes + 1 : 0;
    }
    return quoted.append(backslashes, '\\') + '"';
}

std::wstring environment_block(const Invocation& command) {
    // Python would write to a pipe in the system's code page.
    std::map<std::string, std::string> entries{{"pythonioencoding", "PYTHONIOENCODING=utf-8"}};
    for (const auto& name : variable_names()) entries[text::lower(name)] = name + "=" + variable_text(name);
    for (const auto& [name, value] : command.variables) {
        entries.erase(text::lower(name));
        if (value) entries[text::lower(name)] = name + "=" + *value;
    }
    std::string block;
    for (const auto& [name, entry] : entries) block += entry + '\0';
    return to_utf16(block + '\0');
}

/// Its processes end when its last handle closes, as at a kill of ours, and show no box when they crash.
int make_job() {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    HANDLE job = CreateJobObjectW(nullptr, nullptr);
    if (job == nullptr) throw file_error("start", "a process", last_error());
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return descriptor_of(job);
}

JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION accounts_of(int job) {
    JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION accounts{};
    QueryInformationJobObject(handle_of(job), JobObjectBasicAndIoAccountingInformation, &accounts, sizeof accounts,
                              nullptr);
    return accounts;
}

/// The child gets these three handles and no other, although other threads start children too.
PROCESS_INFORMATION start_suspended(const Invocation& command, std::array<HANDLE, 3> streams) {
    Strings words;
    for (const auto& argument : command.arguments) words.push_back(quoted_argument(argument));
    const auto program = which(command.arguments.front());
    if (!program) return SetLastError(ERROR_FILE_NOT_FOUND), PROCESS_INFORMATION();
    words.front() = quoted_argument(text::replace_all(*program, "/", "\\"));
    auto line = to_utf16(text::join(words, " "));
    auto environment = environment_block(command);

    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<char> attributes(size);
    STARTUPINFOEXW start{};
    start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
    InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
    UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              static_cast<void*>(streams.data()), sizeof streams, nullptr, nullptr);
    for (HANDLE stream : streams) SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    start.StartupInfo.cb = sizeof start;
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdInput = streams[0];
    start.StartupInfo.hStdOutput = streams[1];
    start.StartupInfo.hStdError = streams[2];
    // In a group of its own it does not get Ctrl-C, which is ours to act on.
    constexpr DWORD flags =
        CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    PROCESS_INFORMATION started{};
    CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, flags, environment.data(), nullptr, &start.StartupInfo,
                   &started);
    DeleteProcThreadAttributeList(start.lpAttributeList);
    return started;
}

BOOL WINAPI on_console_event(DWORD event) {
    const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    note_signal(is_key ? SIGINT : SIGTERM);
    if (!is_key) Sleep(INFINITE);  // a closed window ends the program as soon as this returns, or in a few seconds
    return TRUE;
}

}  // namespace

void catch_signals() { SetConsoleCtrlHandler(on_console_event, TRUE); }

std::string describe_crash(int signal) {
    return fmt::format("crashed with exception 0x{:08X}", static_cast<unsigned>(signal));
}

Child::Child(Invocation command) : command_(std::move(command)), group_(make_job()), started_(monotonic_seconds()) {
    constexpr DWORD pipe_size = DWORD{1} << 20;
    command_.log();
    std::array<HANDLE, 3> streams{CreateFileW(L"NUL", GENERIC_READ, share_all, nullptr, OPEN_EXISTING, 0, nullptr)};
    for (const size_t index : {0, 1}) {
        HANDLE reading = nullptr;
        if (CreatePipe(&reading, &streams[index + 1], nullptr, pipe_size) == 0)
            throw file_error("create", "a pipe", last_error());
        pipes_[index].descriptor = descriptor_of(reading);
    }
    const auto started = start_suspended(command_, streams);
    process_ = descriptor_of(started.hProcess);
    if (process_ < 0) {
        const auto reason = error_text(last_error());
        DWORD written = 0;
        WriteFile(streams[2], reason.data(), reason.size(), &written, nullptr);
    } else {
        AssignProcessToJobObject(handle_of(group_), started.hProcess);
        ResumeThread(started.hThread);
        CloseHandle(started.hThread);
    }
    for (HANDLE stream : streams) CloseHandle(stream);
}

Child::Child(const std::function<std::string()>& /*work*/, const char* argument, double time_limit)
    : Child({.arguments = {own_executable(), argument}, .time_limit = time_limit}) {}

Child::~Child() {
    end_group();
    for (const int descriptor : {process_, group_, pipes_[0].descriptor, pipes_[1].descriptor})
        close_handle(descriptor);
}

// A process holds its DLLs until it is gone, and one that is stuck inside the GPU driver never goes.
void Child::end_group() {
    TerminateJobObject(handle_of(group_), 1);
    const double give_up = monotonic_seconds() + (command_.time_limit > 0 ? 5 : 60);
    while (accounts_of(group_).BasicInfo.ActiveProcesses > 0 && monotonic_seconds() < give_up) Sleep(1);
}

bool Child::read_output(Outcome& outcome, int wait_milliseconds) {
    bool has_read = false;
    for (auto& pipe : pipes_) {
        std::array<char, 65536> buffer;
        DWORD size = 0;
        if (pipe.descriptor < 0) continue;
        if (PeekNamedPipe(handle_of(pipe.descriptor), nullptr, 0, nullptr, &size, nullptr) == 0) {
            pass_lines(pipe, "\n");
            close_handle(std::exchange(pipe.descriptor, -1));
        } else if (size > 0 &&
                   ReadFile(handle_of(pipe.descriptor), buffer.data(), buffer.size(), &size, nullptr) != 0) {
            take_output(outcome, pipe, {buffer.data(), size});
            has_read = true;
        }
    }
    // An unnamed pipe cannot be waited on.
    if (!has_read && process_ >= 0) WaitForSingleObject(handle_of(process_), std::min(wait_milliseconds, 10));
    return has_read;
}

bool Child::has_ended(Outcome& outcome) {
    constexpr DWORD first_exception = 0x80000000;
    constexpr DWORD last_exception = 0xF0000000;  // above it are the exit codes of small negative numbers
    DWORD code = 127;                             // a shell's, for a program that does not start
    if (process_ >= 0 && WaitForSingleObject(handle_of(process_), 0) == WAIT_TIMEOUT) return false;
    if (process_ >= 0) GetExitCodeProcess(handle_of(process_), &code);
    (code >= first_exception && code < last_exception ? outcome.signal : outcome.exit_code) = static_cast<int>(code);
    return true;
}

StallWatch::Activity StallWatch::measure() const {
    const auto [basic, io] = accounts_of(group_);
    return {.cpu_seconds = static_cast<double>(basic.TotalUserTime.QuadPart + basic.TotalKernelTime.QuadPart) / 1e7,
            .bytes_written = static_cast<double>(io.WriteTransferCount)};
}

}  // namespace fa_doctor::sys
