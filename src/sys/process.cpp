#include "fa_doctor/sys/process.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/stall.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::sys {
namespace {

constexpr size_t kept_output = size_t{4} << 20;

}  // namespace

std::string Outcome::describe() const {
    if (timed_out) return "timed out; if it is only slow, set FA_DOCTOR_PROBE_TIMEOUT to more seconds";
    if (stalled) return "was stopped, since its download is too slow; a larger --timeout waits longer";
    if (signal != 0) return describe_crash(signal);
    const auto said = text::last_line(text::trim(err).empty() ? out : err);
    return fmt::format("exited with {}{}{}", exit_code, said.empty() ? "" : ": ", text::shortened(said, 300));
}

double probe_time_limit(double seconds) {
    const double stated = std::strtod(variable_text("FA_DOCTOR_PROBE_TIMEOUT").c_str(), nullptr);
    return stated > 0 ? stated : seconds;
}

void Invocation::log() const {
    auto shown = arguments;
    std::ranges::replace_if(shown, [](const std::string& word) { return text::contains(word, "\n"); }, "SCRIPT");
    log_debug("running " + text::shortened(text::shell_join(shown), 400));
}

void Child::pass_lines(Pipe& pipe, std::string_view bytes) const {
    if (!command_.on_line) return;
    for (const char c : bytes) {
        if (c != '\n' && c != '\r') pipe.unfinished_line += c;
        const bool ends_line = c == '\n' || c == '\r' || pipe.unfinished_line.size() >= kept_output;
        if (ends_line && !pipe.unfinished_line.empty()) command_.on_line(std::exchange(pipe.unfinished_line, {}));
    }
}

void Child::take_output(Outcome& outcome, Pipe& pipe, std::string_view bytes) {
    auto& kept = &pipe == pipes_ ? outcome.out : outcome.err;
    kept.append(bytes);
    if (kept.size() > 2 * kept_output) kept.erase(0, kept.size() - kept_output);
    pass_lines(pipe, bytes);
}

Outcome Child::wait() {
    Outcome outcome;
    StallWatch watch(group_, command_.stall_limit);
    StepClock clock;
    for (double pause = 0.00005; !has_ended(outcome);) {
        if (is_interrupted()) end_group();
        throw_if_interrupted();
        clock.show();
        outcome.timed_out = command_.time_limit > 0 && monotonic_seconds() - started_ > command_.time_limit;
        outcome.stalled = watch.has_stalled();
        if (outcome.timed_out || outcome.stalled) {
            end_group();
            return outcome;
        }
        if (pipes_[0].descriptor >= 0 || pipes_[1].descriptor >= 0) {
            read_output(outcome, 50);
        } else {
            sleep_for(pause);
            pause = std::min(pause * 2, 0.02);
        }
    }
    // What is left in the pipes; bounded, since a grandchild may go on writing.
    for (int reads = 0; reads < 64 && read_output(outcome, 0);) ++reads;
    for (auto* output : {&outcome.out, &outcome.err}) {
        if (on_windows) *output = text::replace_all(*output, "\r\n", "\n");
    }
    return outcome;
}

}  // namespace fa_doctor::sys
