#pragma once

namespace fa_doctor::sys {

/// Tells a process group that waits on a trickle from one that is at work.
class StallWatch {
public:
    StallWatch(int group, double limit);

    /// Whether the group has hardly computed or written for `limit` seconds. It is cheap enough to ask in a loop.
    bool has_stalled();

private:
    struct Activity {
        double cpu_seconds = 0;
        double bytes_written = 0;
    };
    Activity measure() const;

    int group_;
    double limit_;
    double measured_at_;
    double active_at_;
    Activity at_that_time_;
};

}  // namespace fa_doctor::sys
