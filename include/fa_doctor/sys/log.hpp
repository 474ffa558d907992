#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Progress and logs go to stderr, with credentials masked and control characters spelt out.
namespace fa_doctor::sys {

enum class Verbosity { quiet, normal, verbose };

void set_verbosity(Verbosity verbosity);
void log_debug(std::string_view message);
void log_info(std::string_view message);

/// On a terminal, counts the seconds below the last line of progress, while that step goes on.
class StepClock {
public:
    StepClock() = default;
    ~StepClock();
    StepClock(const StepClock&) = delete;
    StepClock& operator=(const StepClock&) = delete;

    void show();

private:
    int shown_ = 0;
};

/// A bar on a terminal; nothing elsewhere.
class ProgressBar {
public:
    ProgressBar();
    ~ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;

    /// `total` is 0 where it is unknown.
    void show(uint64_t done, uint64_t total);

private:
    bool visible_;
    double started_;
    double drawn_ = 0;
    uint64_t done_at_start_ = 0;
};

}  // namespace fa_doctor::sys
