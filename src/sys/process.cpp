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
#include "fa_doctor/sys/stall.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::sys {
namespace {

constexpr size_t kept_output = size_t{4} << 20;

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

std::string Outcome::describe() const {
    if (timed_out) return "timed out; if it is only slow, set FA_DOCTOR_PROBE_TIMEOUT to more seconds";
    if (stalled) return "was stopped, since its download is too slow; a larger --timeout waits longer";
    if (signal != 0) return fmt::format("was killed by signal {} ({})", signal, strsignal(signal));
    const auto said = text::last_line(text::trim(err).empty() ? out : err);
    return fmt::format("exited with {}{}{}", exit_code, said.empty() ? "" : ": ", text::shortened(said, 300));
}

double probe_time_limit(double seconds) {
    const double stated = std::strtod(variable_text("FA_DOCTOR_PROBE_TIMEOUT").c_str(), nullptr);
    return stated > 0 ? stated : seconds;
}

Child::Child(Invocation command) : command_(std::move(command)) {
    log_debug("running " + text::shortened(text::shell_join(command_.arguments), 400));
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

Child::Child(const std::function<std::string()>& work, double time_limit) : command_{.time_limit = time_limit} {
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
    pid_ = fork();
    if (pid_ < 0) throw file_error("start", "a process", errno);
    if (pid_ == 0) {
        setpgid(0, 0);
        for (const int number : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
        const rlimit no_core_file{0, 0};
        setrlimit(RLIMIT_CORE, &no_core_file);
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        become();
    }
    setpgid(pid_, pid_);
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
    if (pid_ < 0) return;
    kill(-pid_, SIGKILL);
    // A process stuck inside the GPU driver never dies, so the wait has an end.
    const double give_up = monotonic_seconds() + (command_.time_limit > 0 ? 1 : 60);
    while (waitpid(pid_, nullptr, WNOHANG) == 0 && monotonic_seconds() < give_up) usleep(500);
    pid_ = -1;
}

void Child::pass_lines(Pipe& pipe, std::string_view bytes) const {
    if (!command_.on_line) return;
    for (const char c : bytes) {
        if (c != '\n' && c != '\r') pipe.unfinished_line += c;
        const bool ends_line = c == '\n' || c == '\r' || pipe.unfinished_line.size() >= kept_output;
        if (ends_line && !pipe.unfinished_line.empty()) command_.on_line(std::exchange(pipe.unfinished_line, {}));
    }
}

bool Child::read_output(Outcome& outcome, int wait_milliseconds) {
    std::array<pollfd, 2> watched{{{pipes_[0].descriptor, POLLIN, 0}, {pipes_[1].descriptor, POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), wait_milliseconds) <= 0) return false;
    for (size_t index = 0; index < watched.size(); ++index) {
        if (watched[index].revents == 0) continue;
        auto& pipe = pipes_[index];
        auto& kept = index == 0 ? outcome.out : outcome.err;
        std::array<char, 65536> buffer;
        const ssize_t got = read(pipe.descriptor, buffer.data(), buffer.size());
        if (got > 0) {
            kept.append(buffer.data(), got);
            if (kept.size() > 2 * kept_output) kept.erase(0, kept.size() - kept_output);
            pass_lines(pipe, {buffer.data(), static_cast<size_t>(got)});
        } else if (got == 0 || errno != EINTR) {
            pass_lines(pipe, "\n");
            close(std::exchange(pipe.descriptor, -1));
        }
    }
    return true;
}

Outcome Child::wait() {
    Outcome outcome;
    int status = 0;
    StallWatch watch(pid_, command_.stall_limit);
    for (unsigned pause = 50; waitpid(pid_, &status, WNOHANG) == 0;) {
        if (is_interrupted()) end_group();
        throw_if_interrupted();
        outcome.timed_out = command_.time_limit > 0 && monotonic_seconds() - started_ > command_.time_limit;
        outcome.stalled = watch.has_stalled();
        if (outcome.timed_out || outcome.stalled) {
            end_group();
            return outcome;
        }
        if (pipes_[0].descriptor >= 0 || pipes_[1].descriptor >= 0) {
            read_output(outcome, 50);
        } else {
            usleep(pause);
            pause = std::min(pause * 2, 20000U);
        }
    }
    pid_ = -1;
    // What is left in the pipes; bounded, since a grandchild may go on writing.
    for (int reads = 0; reads < 64 && read_output(outcome, 0);) ++reads;
    if (WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
    if (WIFEXITED(status)) outcome.exit_code = WEXITSTATUS(status);
    return outcome;
}

}  // namespace fa_doctor::sys
