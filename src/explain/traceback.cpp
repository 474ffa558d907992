#include "fa_doctor/explain/traceback.hpp"

#include <array>

#include "fa_doctor/explain/pasted.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t most_tracebacks = 20;
constexpr size_t most_frames = 2000;
constexpr size_t longest_line = 4000;
constexpr size_t longest_text = 32'000;

bool is_dotted(char c) { return text::is_word(c) || c == '.'; }

/// `File "a.py", line 3, in f`; or `File a.py:3, in f(x)`, `a.py:3 in f` and `a.py in f(x)`.
std::optional<Frame> frame_in(std::string_view line) {
    const bool says_file = text::consume(line, "File ");
    const bool is_quoted = says_file && text::consume(line, "\"");
    const size_t end = is_quoted ? line.find('"') : std::min(line.find(".py:"), line.find(".py in "));
    if (end == line.npos) return std::nullopt;
    const auto file = line.substr(0, is_quoted ? end : end + 3);
    auto rest = line.substr(file.size());
    const bool names_function = text::contains(rest.substr(0, 24), " in ");
    if (!says_file && (!names_function || text::contains(file, ": "))) return std::nullopt;
    const auto function = text::trim(text::before(text::before(text::after(rest, " in "), "("), " "));
    text::consume(rest, "\", line ") || text::consume(rest, ":");
    return Frame{.file = text::replace_all(file, "\\", "/"),
                 .line = text::number(text::take_while(rest, text::is_digit)).value_or(0),
                 .function = std::string(names_function ? function : "<module>")};
}

/// The type in "a.SomeError: message". A line of source can start in the same way, but is indented.
std::string_view exception_in(std::string_view line, bool is_indented) {
    const auto name = text::take_while(line, is_dotted);
    const auto last = name.substr(name.rfind('.') + 1);
    if (last.empty() || text::is_digit(last.front()) || (!line.empty() && !line.starts_with(':'))) return "";
    const bool has_usual_ending =
        std::ranges::any_of(std::array{"Error", "Exception", "Exit", "Interrupt", "NotFound", "Conflict"},
                            [&](const char* ending) { return last.ends_with(ending); });
    return has_usual_ending || (!is_indented && !line.empty()) ? name : "";
}

/// The dotted name after `words`, with or without quotes.
std::string name_after(std::string_view message, std::string_view words) {
    auto rest = text::after(message, words);
    text::take_while(rest, [](char c) { return c == '\'' || c == '"' || c == '`'; });
    return std::string(text::trim(text::take_while(rest, is_dotted), "."));
}

/// The dotted name that ends just before `words`.
std::string name_before(std::string_view message, std::string_view words) {
    const auto lead = text::trim(text::before(message, words), "'\"");
    const auto start = std::find_if_not(lead.rbegin(), lead.rend(), is_dotted);
    return {start.base(), lead.end()};
}

}  // namespace

std::optional<MissingName> Traceback::missing_name() const {
    using Kind = MissingName::Kind;
    const auto says = [&](const char* words) { return text::contains(message, words); };
    std::optional<MissingName> missing;
    if (message.starts_with("No module named ")) {
        missing = {.kind = Kind::module, .module = name_after(message, "named ")};
    } else if (message.starts_with("cannot import name ")) {
        missing = {.kind = Kind::name,
                   .module = name_after(message, says("initialized module ") ? "initialized module " : " from "),
                   .name = name_after(message, " name ")};
    } else if (exception == "AttributeError" && message.starts_with("`np.")) {
        missing = {.kind = Kind::name, .module = "numpy", .name = name_after(message, "`np.")};
    } else if (exception == "AttributeError" && says(" has no attribute ")) {
        const bool is_of_instance = says(" object has no attribute ");
        const auto holder = name_before(message, is_of_instance ? " object has no" : " has no attribute");
        const auto name = name_after(message, " has no attribute ");
        missing = says("module ") && !is_of_instance
                      ? MissingName{.kind = Kind::name, .module = holder, .name = name}
                      : MissingName{.kind = Kind::attribute, .holder = holder, .name = name};
    } else if (exception == "TypeError" && says("() got an unexpected keyword argument ")) {
        missing = {.kind = Kind::argument,
                   .holder = name_before(message, "() got an"),
                   .name = name_after(message, "keyword argument ")};
    }
    const bool is_whole = missing && !(missing->module + missing->holder).empty() &&
                          (missing->kind == Kind::module || !missing->name.empty());
    return is_whole ? missing : std::nullopt;
}

bool Traceback::is_of_launcher() const {
    return has(std::array<std::string_view, 4>{"ChildFailedError", "CalledProcessError", "ProcessExitedException",
                                               "BrokenProcessPool"},
               std::string_view(exception).substr(exception.rfind('.') + 1)) ||
           text::contains(message, "initialization failed. See root cause above") ||
           text::contains(message, "exited unexpectedly");
}

void TracebackReader::start_message(std::string_view exception, std::string_view message) {
    auto outer = std::exchange(open_, {});
    is_open_ = false;
    outer.exception = exception;
    outer.message = message;
    message_lines_to_come_ = message.empty() ? 2 : 0;
    if (const auto link = std::exchange(link_, Link::none); link != Link::none && !found_.empty()) {
        auto inner = std::move(found_.back());
        found_.pop_back();
        outer.text.insert(0, inner.text.substr(inner.text.size() - std::min(inner.text.size(), longest_text)));
        // A handler that only words the failure anew is passed over; one that tries something else is not.
        const bool only_wraps =
            link == Link::cause
                ? !outer.missing_name() || inner.exception.ends_with("ImportError") || inner.missing_name()
                : inner.missing_name() && !outer.missing_name() && exception.ends_with("ImportError");
        if (only_wraps && outer.frames.size() < most_frames) {
            append(outer.frames, std::move(inner.frames));
            outer.exception = inner.exception;
            outer.message = inner.message;
            message_lines_to_come_ = 0;
        }
    }
    std::erase_if(found_, [&](const Traceback& each) { return !message.empty() && each.message == outer.message; });
    found_.push_back(std::move(outer));
    if (found_.size() > most_tracebacks) found_.pop_front();
}

void TracebackReader::read_line(std::string_view whole) {
    const auto line = text::trim(without_prefix(whole));
    if (line.empty()) return;
    auto frame = frame_in(line);
    const bool starts = text::contains(line, "Traceback (most recent call last)");
    if (starts || (frame && !is_open_)) {
        open_ = {};
        is_open_ = true;
        message_lines_to_come_ = 0;
    }
    if (line.starts_with("The above exception was the direct cause")) return void(link_ = Link::cause);
    if (line.starts_with("During handling of the above exception")) return void(link_ = Link::context);
    if (message_lines_to_come_ > 0) {
        auto& last = found_.back();
        last.message.append(last.message.empty() ? "" : " ").append(line);
        last.text.append(line).append("\n");
        --message_lines_to_come_;
        return;
    }
    const bool is_indented = whole.substr(0, line.data() - whole.data()).ends_with("  ");
    const auto exception = starts || frame ? "" : exception_in(line, is_indented || !is_open_);
    // Outside a traceback, only an error that stands alone, as when a user pastes the last line, is worth keeping.
    if (!is_open_ && !exception.ends_with("Error")) return;
    if (open_.text.size() > 2 * longest_text) open_.text.erase(0, longest_text);
    open_.text.append(whole).append("\n");
    if (frame && open_.frames.size() < most_frames) {
        open_.frames.push_back(std::move(*frame));
    } else if (!exception.empty()) {
        start_message(exception, text::trim(text::after(line, ":")));
    } else if (!open_.frames.empty() && open_.frames.back().source.empty()) {
        open_.frames.back().source = line;
    }
}

/// rich draws a box around a traceback, and folds a frame whose path is too long for it over several rows.
void TracebackReader::read_row(std::string row) {
    constexpr std::string_view right_side = " \u2502";
    auto inside = text::after(row, "\u2502 ");
    const bool is_boxed = inside.ends_with(right_side) && !text::is_space(inside.front());
    if (is_boxed && (!folded_frame_.empty() || inside.starts_with('/') || inside.substr(1).starts_with(":\\"))) {
        inside.remove_suffix(right_side.size());
        if (inside.starts_with("in ") && !folded_frame_.ends_with(' ')) folded_frame_ += ' ';
        folded_frame_.append(text::trim(inside)).append(inside.ends_with(' ') ? " " : "");
        if (!frame_in(text::trim(folded_frame_)) && folded_frame_.size() < longest_line) return;
        row = folded_frame_;
    }
    folded_frame_.clear();
    std::string plain;
    append_undecorated(plain, row, true);
    read_line(text::replace_all(plain, "\u00a0", " "));
}

void TracebackReader::feed(std::string_view bytes) {
    while (!bytes.empty()) {
        const auto piece = text::take_while(bytes, [](char c) { return !is_line_break(c); });
        unread_.append(piece.substr(0, longest_line - std::min(longest_line, unread_.size())));
        if (bytes.empty()) return;
        bytes.remove_prefix(1);
        read_row(std::exchange(unread_, {}));
    }
}

std::vector<Traceback> TracebackReader::finish() {
    feed("\n");
    return {found_.rbegin(), found_.rend()};
}

std::vector<Traceback> tracebacks_in(std::string_view output) {
    TracebackReader reader;
    reader.feed(output);
    return reader.finish();
}

}  // namespace fa_doctor::explain
