#include "fa_doctor/sys/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"

namespace fa_doctor::sys {
namespace {

std::vector<char*> pointers_to(Strings& strings) {
    std::vector<char*> pointers;
    for (auto& string : strings) pointers.push_back(string.data());
    pointers.push_back(nullptr);
    return pointers;
}

Strings environment_for(const Invocation& command) {
    Strings entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!command.variables.contains(std::string(text::before(*entry, "=")))) entries.emplace_back(*entry);
    }
    for (const auto& [name, value] : command.variables) {
        if (value) entries.push_back(name + "=" + *value);
    }
    return entries;
}

void write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written <= 0) return;
        bytes.remove_prefix(written);
    }
}

}  // namespace

std::string describe_crash(int signal) {
    return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
}

Child::Child(Invocation command) : command_(std::move(command)) {
    command_.log();
    auto entries = environment_for(command_);
    const auto environment = pointers_to(entries);
    const auto arguments = pointers_to(command_.arguments);
    start([&] {
        if (command_.inherited_descriptor >= 0) fcntl(command_.inherited_descriptor, F_SETFD, 0);
        execvpe(arguments[0], arguments.data(), environment.data());
        write_all(STDERR_FILENO, std::strerror(errno));
        _exit(127);
    });
}

Child::Child(const std::function<std::string()>& work, const char* /*argument*/, double time_limit)
    : command_{.time_limit = time_limit} {
    start([&] {
        write_all(STDOUT_FILENO, work());
        _exit(0);
    });
}

void Child::start(const std::function<void()>& become) {
    std::array<int, 2> out{};
    std::array<int, 2> err{};
    if (pipe2(out.data(), O_CLOEXEC) != 0 || pipe2(err.data(), O_CLOEXEC) != 0) {
        throw file_error("create", "a pipe", errno);
    }
    started_ = monotonic_seconds();
    group_ = process_ = fork();
    if (process_ < 0) throw file_error("start", "a process", errno);
    if (process_ == 0) {
        setpgid(0, 0);
        for (const int number : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
        const rlimit no_core_file{0, 0};
        setrlimit(RLIMIT_CORE, &no_core_file);
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        become();
    }
    setpgid(process_, process_);
    close(out[1]);
    close(err[1]);
    pipes_[0].descriptor = out[0];
    pipes_[1].descriptor = err[0];
}

Child::~Child() {
    end_group();
    for (const auto& pipe : pipes_) {
        if (pipe.descriptor >= 0) close(pipe.descriptor);
    }
}

void Child::end_group() {
    if (process_ < 0) return;
    kill(-group_, SIGKILL);
    // A process stuck inside the GPU driver never dies, so the wait has an end.
    const double give_up = monotonic_seconds() + (command_.time_limit > 0 ? 1 : 60);
    while (waitpid(process_, nullptr, WNOHANG) == 0 && monotonic_seconds() < give_up) usleep(500);
    process_ = -1;
}

bool Child::read_output(Outcome& outcome, int wait_milliseconds) {
    std::array<pollfd, 2> watched{{{pipes_[0].descriptor, POLLIN, 0}, {pipes_[1].descriptor, POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), wait_milliseconds) <= 0) return false;
    for (size_t index = 0; index < watched.size(); ++index) {
        if (watched[index].revents == 0) continue;
        auto& pipe = pipes_[index];
        std::array<char, 65536> buffer;
        const ssize_t got = read(pipe.descriptor, buffer.data(), buffer.size());
        if (got > 0) {
            take_output(outcome, pipe, {buffer.data(), static_cast<size_t>(got)});
        } else if (got == 0 || errno != EINTR) {
            pass_lines(pipe, "\n");
            close(std::exchange(pipe.descriptor, -1));
        }
    }
    return true;
}

bool Child::has_ended(Outcome& outcome) {
    int status = 0;
    if (waitpid(process_, &status, WNOHANG) == 0) return false;
    process_ = -1;
    if (WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
    if (WIFEXITED(status)) outcome.exit_code = WEXITSTATUS(status);
    return true;
}

}  // namespace fa_doctor::sys
