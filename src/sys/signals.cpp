#include "fa_doctor/sys/signals.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "fa_doctor/util/error.hpp"

namespace fa_doctor::sys {
namespace {

std::atomic<int> received_signal = 0;

}  // namespace

void catch_signals() {
    struct sigaction action{};
    action.sa_handler = [](int number) { received_signal = number; };
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    // A dropped terminal counts as SIGTERM, except under nohup.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
    // A closed pipe or a file size limit must not end the program half-way through an install.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, children would have no exit status
}

bool is_interrupted() { return received_signal != 0; }

void throw_if_interrupted() {
    if (is_interrupted()) throw Interrupted(received_signal == SIGINT ? Exit::sigint : Exit::sigterm);
}

double monotonic_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void sleep_for(double seconds) {
    const double end = monotonic_seconds() + seconds;
    while (seconds > 0) {
        throw_if_interrupted();
        std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds, 0.05)));
        seconds = end - monotonic_seconds();
    }
}

}  // namespace fa_doctor::sys
