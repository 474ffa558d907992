#include "fa_doctor/sys/stall.hpp"

#include <cmath>

#include "fa_doctor/sys/signals.hpp"

namespace fa_doctor::sys {

StallWatch::StallWatch(int group, double limit)
    : group_(group), limit_(limit), measured_at_(monotonic_seconds()), active_at_(measured_at_) {}

bool StallWatch::has_stalled() {
    constexpr double least_cpu_share = 0.01;
    constexpr double least_bytes_a_second = 100;
    const double now = monotonic_seconds();
    if (limit_ <= 0 || now - measured_at_ < limit_ / 10) return false;
    measured_at_ = now;
    const auto activity = measure();
    // Where nothing can be measured, nothing is taken for a stall.
    if (activity.cpu_seconds + activity.bytes_written == 0 ||
        std::abs(activity.cpu_seconds - at_that_time_.cpu_seconds) > least_cpu_share * limit_ ||
        std::abs(activity.bytes_written - at_that_time_.bytes_written) > least_bytes_a_second * limit_) {
        at_that_time_ = activity;
        active_at_ = now;
    }
    return now - active_at_ > limit_;
}

}  // namespace fa_doctor::sys
