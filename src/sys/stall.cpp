#include "fa_doctor/sys/stall.hpp"

#include <unistd.h>

#include <cmath>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::sys {

StallWatch::StallWatch(int group, double limit)
    : group_(group), limit_(limit), measured_at_(monotonic_seconds()), active_at_(measured_at_) {}

StallWatch::Activity StallWatch::measure() const {
    const auto amount = [](std::string_view digits) {
        return static_cast<double>(text::number<uint64_t>(digits).value_or(0));
    };
    Activity total;
    for (const auto& name : list_folder("/proc")) {
        if (!text::is_digit(name.front())) continue;
        const auto process = fs::path("/proc") / name;
        // After the program's name come the state, the parent and the group; the 12th to 15th are CPU times.
        const auto status = read_file(process / "stat").value_or("");
        const auto fields = text::words(std::string_view(status).substr(status.rfind(')') + 1));
        if (fields.size() < 15 || text::number(fields[2]) != group_) continue;
        for (size_t each = 11; each < 15; ++each)
            total.cpu_seconds += amount(fields[each]) / static_cast<double>(sysconf(_SC_CLK_TCK));
        total.bytes_written +=
            amount(text::before(text::after(read_file(process / "io").value_or(""), "wchar: "), "\n"));
    }
    return total;
}

bool StallWatch::has_stalled() {
    constexpr double least_cpu_share = 0.01;
    constexpr double least_bytes_a_second = 100;
    const double now = monotonic_seconds();
    if (limit_ <= 0 || now - measured_at_ < limit_ / 10) return false;
    measured_at_ = now;
    const auto activity = measure();
    // Without /proc nothing is measured, and nothing is taken for a stall.
    if (activity.cpu_seconds + activity.bytes_written == 0 ||
        std::abs(activity.cpu_seconds - at_that_time_.cpu_seconds) > least_cpu_share * limit_ ||
        std::abs(activity.bytes_written - at_that_time_.bytes_written) > least_bytes_a_second * limit_) {
        at_that_time_ = activity;
        active_at_ = now;
    }
    return now - active_at_ > limit_;
}

}  // namespace fa_doctor::sys
