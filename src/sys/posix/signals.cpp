#include "fa_doctor/sys/signals.hpp"

#include <csignal>

namespace fa_doctor::sys {

void catch_signals() {
    struct sigaction action{};
    action.sa_handler = note_signal;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    // A dropped terminal counts as SIGTERM, except under nohup.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
    // A closed pipe or a file size limit must not end the program half-way through an install.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, children would have no exit status
}

}  // namespace fa_doctor::sys
