#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::sys {

struct Invocation {
    Strings arguments;
    double time_limit = 0;                                        // in seconds; 0 is none
    std::map<std::string, std::optional<std::string>> variables;  // to set, or with no value to unset
    double stall_limit = 0;  // the seconds for which it and its children may neither compute nor write; 0 is no limit

    int inherited_descriptor = -1;  // a lock that the child holds if it outlives us, as on Windows none does
    std::function<void(std::string_view)> on_line;

    void log() const;
};

struct Outcome {
    int exit_code = -1;
    int signal = 0;  // on Windows, the exception that ended it
    bool timed_out = false;
    bool stalled = false;
    std::string out;  // of each stream, the last few megabytes
    std::string err;

    bool ok() const { return exit_code == 0; }

    /// "timed out", "was killed by signal 11 (Segmentation fault)" or "exited with 1: its last line".
    std::string describe() const;
};

/// "was killed by signal 11 (Segmentation fault)".
std::string describe_crash(int signal);

/// The time limit of a probe: FA_DOCTOR_PROBE_TIMEOUT, else `seconds`.
double probe_time_limit(double seconds = 10);

/// A child in a process group of its own, which ends with the object.
class Child {
public:
    explicit Child(Invocation command);

    /// Runs `work` in a copy of this process, which must have one thread. Its result becomes `out`. Windows cannot
    /// copy a process, and starts this program with `argument`, for which it must print the same.
    Child(const std::function<std::string()>& work, const char* argument, double time_limit);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    Outcome wait();

private:
    struct Pipe {
        int descriptor = -1;
        std::string unfinished_line;
    };

    void start(const std::function<void()>& become);
    bool has_ended(Outcome& outcome);
    bool read_output(Outcome& outcome, int wait_milliseconds);
    void take_output(Outcome& outcome, Pipe& pipe, std::string_view bytes);
    void pass_lines(Pipe& pipe, std::string_view bytes) const;
    void end_group();

    Invocation command_;
    int process_ = -1;
    int group_ = -1;  // on Windows, a job
    double started_ = 0;
    Pipe pipes_[2];
};

inline Outcome run(Invocation command) { return Child(std::move(command)).wait(); }

}  // namespace fa_doctor::sys
