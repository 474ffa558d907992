#pragma once

#include <deque>
#include <string>
#include <vector>

#include "fa_doctor/model/failure.hpp"

// Python's tracebacks, as CPython, IPython and rich print them.
namespace fa_doctor::explain {

struct Frame {
    std::string file;  // with forward slashes
    int line = 0;
    std::string function;
    std::string source;  // the first line of the statement, where it is shown
};

/// A chain of exceptions, reduced to the one at its root.
struct Traceback {
    std::vector<Frame> frames;  // the outermost first
    std::string exception;
    std::string message;
    std::string text;  // the whole chain as it was printed, or its end

    std::optional<MissingName> missing_name() const;

    /// Whether it only tells that another process failed, whose own traceback stands above it.
    bool is_of_launcher() const;
};

/// Finds the last few distinct tracebacks in a text of any size.
class TracebackReader {
public:
    /// UTF-8, cut anywhere.
    void feed(std::string_view bytes);

    /// The last one first.
    std::vector<Traceback> finish();

private:
    enum class Link { none, cause, context };  // of the next traceback to the last

    void read_row(std::string row);
    void read_line(std::string_view whole);
    void start_message(std::string_view exception, std::string_view message);

    std::string unread_;
    std::string folded_frame_;
    Traceback open_;
    std::deque<Traceback> found_;
    Link link_ = Link::none;
    bool is_open_ = false;
    int message_lines_to_come_ = 0;
};

std::vector<Traceback> tracebacks_in(std::string_view output);

}  // namespace fa_doctor::explain
