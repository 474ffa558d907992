#include "fa_doctor/explain/unwrapper.hpp"

#include "fa_doctor/explain/labels.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t longest_part = 64 * 1024;  // a longer line is read in parts of this size
constexpr int deepest_record = 3;           // JSON in the strings of JSON

/// A quick test that clears most lines of a build: an indented word or path has no label and is not JSON.
bool is_indented_text(std::string_view line) {
    const auto indent = text::take_while(line, [](char c) { return c == ' '; });
    return !indent.empty() && !line.empty() && (text::is_alpha(line.front()) || line.front() == '/');
}

}  // namespace

Unwrapper::Unwrapper(Sink sink, int depth)
    : sink_(std::move(sink)), depth_(depth), json_([this](std::string_view text) { read_json_text(text); }) {}

void Unwrapper::feed(std::string_view text) {
    while (!text.empty()) {
        if (held_.empty() && at_line_start_ && at_content_start_ && !json_.is_in_record()) pass_on_plain_lines(text);
        auto part = text.substr(0, longest_part - held_.size());
        const size_t line_break = part.find('\n');
        if (line_break != part.npos) part = part.substr(0, line_break + 1);
        text.remove_prefix(part.size());
        if (!held_.empty() || line_break == part.npos) part = held_.append(part);
        if (line_break == part.npos && part.size() < longest_part) return;
        read_part(part);
        held_.clear();
    }
}

void Unwrapper::pass_on_plain_lines(std::string_view& text) {
    size_t size = 0;
    uint64_t lines = 0;
    while (size < text.size() && (text[size] == '\n' || is_indented_text(text.substr(size)))) {
        const size_t line_break = text.find('\n', size);
        if (line_break == text.npos) break;
        size = line_break + 1;
        ++lines;
    }
    if (lines == 0) return;
    sink_(text.substr(0, size), lines);
    text.remove_prefix(size);
    line_ += lines;
}

void Unwrapper::finish() {
    const bool lacks_line_break = !held_.empty() || !at_line_start_;
    if (lacks_line_break) feed("\n");
    --line_;  // what is still held came from the last line
    json_.end_line();
    json_.end_record();
    if (inner_) inner_->finish();
    ++line_;
}

void Unwrapper::read_part(std::string_view part) {
    const bool ends_line = part.ends_with('\n');
    bool has_escaped_breaks = false;
    if (std::exchange(at_line_start_, ends_line)) {
        const auto unlabelled = without_collector_labels(part);
        part = unlabelled.text;
        continues_ = unlabelled.continues;
        has_escaped_breaks = unlabelled.from_syslog && text::contains(part, "#012");
    }
    if (ends_line && continues_) part = part.substr(0, part.find_last_not_of("\r\n") + 1);
    if (has_escaped_breaks) {
        // rsyslog keeps a message of several lines on one.
        const auto lines = text::replace_all(text::replace_all(part, "#012", "\n"), "#011", "\t");
        for (std::string_view rest = lines; !rest.empty();) {
            const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
            rest.remove_prefix(line.size());
            read_content(line);
        }
    } else if (!part.empty()) {
        read_content(part);
    }
    if (ends_line) ++line_;
}

void Unwrapper::read_content(std::string_view content) {
    const bool ends_line = content.ends_with('\n');
    if (std::exchange(at_content_start_, ends_line)) {
        in_json_ = depth_ < deepest_record && json_.takes_line(content);
        if (!in_json_) json_.end_record();
    }
    if (in_json_) {
        const auto plain = json_.feed(content.substr(0, content.size() - (ends_line ? 1 : 0)));
        if (plain.empty()) {
            if (ends_line) json_.end_line();
            return;
        }
        content.remove_prefix(plain.data() - content.data());
        in_json_ = false;
    }
    sink_(content, ends_line ? 1 : 0);
}

void Unwrapper::read_json_text(std::string_view text) {
    if (!inner_) {
        // All of a string's lines come from one line of the input, so they go on one at a time.
        const auto line_by_line = [this](std::string_view lines, uint64_t line_breaks) {
            for (; line_breaks > 1; --line_breaks) {
                const auto line = lines.substr(0, lines.find('\n') + 1);
                sink_(line, 1);
                lines.remove_prefix(line.size());
            }
            sink_(lines, line_breaks);
        };
        inner_ = std::make_unique<Unwrapper>(line_by_line, depth_ + 1);
    }
    inner_->feed(text);
}

}  // namespace fa_doctor::explain
