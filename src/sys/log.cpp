#include "fa_doctor/sys/log.hpp"

#include <fmt/core.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <cstdio>

#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/text.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::sys {
namespace {

std::atomic<bool> bar_on_screen = false;
std::atomic<int> bars = 0;
std::atomic<double> step_started = 0;

spdlog::logger& logger() {
    static auto instance = [] {
        spdlog::logger made("fa-doctor", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%v");
        return made;
    }();
    return instance;
}

void erase_bar() {
    if (bar_on_screen.exchange(false)) std::fputs("\r\033[K", stderr);
}

void draw_bar(const std::string& line) {
    std::fputs(("\r" + line.substr(0, terminal_width() - 1) + "\033[K").c_str(), stderr);
    bar_on_screen = true;
}

void log(spdlog::level::level_enum level, std::string_view message) {
    if (!logger().should_log(level)) return;
    erase_bar();
    step_started = monotonic_seconds();
    const auto safe = printable(url::mask_secrets(message));
    logger().log(level, spdlog::string_view_t(safe));
}

}  // namespace

void set_verbosity(Verbosity verbosity) {
    if (verbosity == Verbosity::quiet) logger().set_level(spdlog::level::off);
    if (verbosity == Verbosity::verbose) logger().set_level(spdlog::level::debug);
}

void log_debug(std::string_view message) { log(spdlog::level::debug, message); }

void log_info(std::string_view message) { log(spdlog::level::info, message); }

StepClock::~StepClock() {
    if (shown_ > 0) erase_bar();
}

void StepClock::show() {
    const auto seconds = step_started == 0 || bars > 0 ? 0 : static_cast<int>(monotonic_seconds() - step_started);
    if (seconds < 2 || seconds == shown_ || !is_terminal(Stream::err)) return;
    shown_ = seconds;
    draw_bar(fmt::format("  {} s", seconds));
}

ProgressBar::ProgressBar()
    : visible_(is_terminal(Stream::err) && logger().should_log(spdlog::level::info)), started_(monotonic_seconds()) {
    ++bars;
}

ProgressBar::~ProgressBar() {
    erase_bar();
    --bars;
}

void ProgressBar::show(uint64_t done, uint64_t total) {
    const double now = monotonic_seconds();
    if (!visible_ || now - drawn_ < 0.1) return;
    if (std::exchange(drawn_, now) == 0 || done < done_at_start_) done_at_start_ = done;
    const auto speed =
        static_cast<uint64_t>(static_cast<double>(done - done_at_start_) / std::max(now - started_, 0.1));
    constexpr uint64_t width = 30;
    const uint64_t filled = total == 0 ? 0 : width * std::min(done, total) / total;
    const auto line = fmt::format("[{:<{}}] {}{}, {}/s", std::string(filled, '='), width, text::byte_count(done),
                                  total == 0 ? "" : " of " + text::byte_count(total), text::byte_count(speed));
    draw_bar(line);
}

}  // namespace fa_doctor::sys
