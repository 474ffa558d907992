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

void note_signal(int number) { received_signal = number; }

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
