#include "fa_doctor/explain/pattern.hpp"

#include <stdexcept>

#include "fa_doctor/explain/pasted.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t reach = 256;  // of a gap, a capture, or a run of noise
// The finder spends 128 bytes on each letter of an anchor, and a longer one would hardly be found less often.
constexpr size_t longest_anchor = 18;
constexpr size_t no_match = std::string_view::npos;

bool belongs_to(Capture capture, char c) {
    switch (capture) {
        case Capture::name:
            return text::is_word(c) || c == '.' || c == '+' || c == '-' || c == '/' || c == '%';
        case Capture::module:
            return text::is_word(c) || c == '.';
        case Capture::need:
            return text::is_word(c) || std::string_view(".+-<>=!~,*").find(c) != std::string_view::npos;
        case Capture::version:
            return text::is_alnum(c) || c == '.' || c == '+';
        case Capture::text:
            return !is_line_break(c);
        default:
            return text::is_digit(c) || c == '.';
    }
}

bool is_numeric(Capture capture) {
    return capture == Capture::found || capture == Capture::wanted || capture == Capture::version;
}

size_t end_of_literal(std::string_view text, size_t at, std::string_view literal) {
    const size_t limit = std::min(text.size(), at + literal.size() + reach);
    for (const char wanted : literal) {
        while (at < limit && is_noise(text[at])) ++at;
        if (at == limit || fold_case(text[at]) != wanted) return no_match;
        ++at;
    }
    return at;
}

/// Of "C:\Program Files\x\a.dll", leaves the file's name.
void skip_windows_folders(std::string_view& rest) {
    if (!text::has_drive(rest)) return;
    const auto path = rest.substr(0, rest.find_first_of("'\":\r\n", 2));
    rest.remove_prefix(path.find_last_of("\\/") + 1);
}

std::string_view capture_at(std::string_view text, size_t at, Capture capture) {
    auto rest = text.substr(at, reach);
    const bool numeric = is_numeric(capture);
    text::take_while(rest, [&](char c) {
        if (capture == Capture::text) return c == ' ' || c == '\t';
        // "torch>=2.1" is a requirement, not a version.
        return numeric ? (is_noise(c) && c != '>') || c == '.' || c == ':' || c == '=' : is_noise(c);
    });
    // An exception's message may start on the line after its type.
    if (capture == Capture::text && text::consume(rest, rest.starts_with('\r') ? "\r\n" : "\n")) {
        text::take_while(rest, [](char c) { return c == ' ' || c == '\t'; });
    }
    if (rest.empty() || (numeric && !text::is_digit(rest.front()))) return {};
    if (capture == Capture::name) skip_windows_folders(rest);
    auto taken = text::take_while(rest, [&](char c) { return belongs_to(capture, c); });
    while (taken.ends_with('.') || (capture == Capture::need && taken.ends_with(','))) taken.remove_suffix(1);
    return taken;
}

bool is_line_end(std::string_view text, size_t at) {
    auto rest = text.substr(at, reach);
    text::take_while(rest, [](char c) { return is_noise(c) && !is_line_break(c); });
    return rest.empty() || is_line_break(rest.front());
}

bool is_name_part(char c) { return belongs_to(Capture::name, c); }
bool is_quote(char c) { return c == '\'' || c == '"'; }
bool is_margin(char c) { return is_noise(c) && !is_quote(c); }

/// The end of the word that starts the next line, where a line ends at `at`.
size_t end_of_continuation(std::string_view text, size_t at) {
    auto rest = text.substr(at, reach);
    if (!text::contains(text::take_while(rest, is_margin), "\n")) return no_match;
    return text::take_while(rest, is_name_part).empty() ? no_match : rest.data() - text.data();
}

/// Where the name at `start` really starts, if it is the end of a library's name that was broken across lines.
size_t start_of_library(std::string_view text, size_t start, size_t end, size_t limit) {
    const auto tail = text.substr(start, end - start);
    if (text::contains(tail, "/") || (tail.starts_with("lib") && text::contains(tail, ".so"))) return start;
    size_t at = start;
    while (at > limit && is_margin(text[at - 1])) --at;
    if (!text::contains(text.substr(at, start - at), "\n")) return start;
    const size_t head_end = at;
    while (at > limit && is_name_part(text[at - 1]) && text[at - 1] != '/') --at;
    const auto joined = std::string(text.substr(at, head_end - at)).append(tail);
    return joined.starts_with("lib") && text::contains(joined, ".so") ? at : start;
}

/// Whether the anchor is written with nothing inside it, straight after a slash or a letter.
bool follows_path_or_word(std::string_view text, size_t anchor_end, std::string_view anchor) {
    if (anchor_end <= anchor.size()) return false;
    const size_t start = anchor_end - anchor.size();
    return (text[start - 1] == '/' || text::is_word(text[start - 1])) && text.substr(start, anchor.size()) == anchor;
}

}  // namespace

Pattern::Pattern(std::string_view source) {
    const std::string whole(source);
    at_line_start_ = text::consume(source, "^");
    while (!source.empty()) {
        if (text::consume(source, "*")) {
            steps_.push_back({Step::Kind::gap});
        } else if (text::consume(source, "{$}")) {
            steps_.push_back({Step::Kind::literal, "$"});
        } else if (text::consume(source, "$")) {
            steps_.push_back({Step::Kind::line_end});
        } else if (text::consume(source, "{")) {
            const auto* name = std::find(capture_names.begin(), capture_names.end(), text::take_field(source, '}'));
            if (name == capture_names.end()) throw std::logic_error("unknown capture in the pattern: " + whole);
            steps_.push_back({Step::Kind::capture, "", static_cast<Capture>(name - capture_names.begin())});
        } else {
            auto literal =
                text::lower(text::take_while(source, [](char c) { return c != '*' && c != '$' && c != '{'; }));
            std::erase_if(literal, is_noise);
            if (!steps_.empty() && steps_.back().kind == Step::Kind::literal) {
                steps_.back().literal += literal;
            } else if (!literal.empty()) {
                steps_.push_back({Step::Kind::literal, literal});
            }
        }
    }
    if (!steps_.empty() && steps_.front().kind == Step::Kind::capture) {
        leading_ = steps_.front().capture;
        steps_.erase(steps_.begin());
    }
    if (steps_.empty() || steps_.front().kind != Step::Kind::literal) {
        throw std::logic_error("no literal starts the pattern: " + whole);
    }
    if (steps_.back().kind == Step::Kind::gap) throw std::logic_error("a gap ends the pattern: " + whole);
    anchor_ = steps_.front().literal.substr(0, longest_anchor);
    if (steps_.front().literal.erase(0, longest_anchor).empty()) steps_.erase(steps_.begin());
}

size_t Pattern::end_of_name(std::string_view text, size_t start, size_t end, size_t step) const {
    const size_t further = end_of_continuation(text, std::min(text.find_first_not_of('.', end), text.size()));
    if (further == no_match) return end;
    // Only a closing quote, or the pattern's next words, show that the name went on.
    if (is_quote(text[start - 1]) && further < text.size() && text[further] == text[start - 1]) return further;
    if (step + 1 == steps_.size() || steps_[step + 1].kind != Step::Kind::literal) return end;
    const auto& next = steps_[step + 1].literal;
    return end_of_literal(text, end, next) == no_match ? further : end;
}

bool Pattern::match_forward(std::string_view text, size_t at, size_t step, Match& match) const {
    for (; step < steps_.size(); ++step) {
        const auto& [kind, literal, capture] = steps_[step];
        if (kind == Step::Kind::gap) {
            const size_t last = at + up_to_line_break(text.substr(at, reach)).size();
            const auto& wanted = steps_.at(step + 1).literal;
            for (; at <= last; ++at) {
                if (at < last && (wanted.empty() ? is_noise(text[at]) : fold_case(text[at]) != wanted.front())) {
                    continue;
                }
                if (match_forward(text, at, step + 1, match)) return true;
            }
            return false;
        }
        if (kind == Step::Kind::capture) {
            const auto taken = capture_at(text, at, capture);
            if (taken.empty()) return false;
            const size_t start = taken.data() - text.data();
            at = start + taken.size();
            if (capture == Capture::name) at = end_of_name(text, start, at, step);
            match.captures[static_cast<size_t>(capture)] = text.substr(start, at - start);
        } else if (kind == Step::Kind::literal) {
            at = end_of_literal(text, at, literal);
            if (at == no_match) return false;
        } else if (!is_line_end(text, at)) {
            return false;
        }
    }
    match.end = at;
    return true;
}

bool Pattern::match_backward(std::string_view text, size_t anchor_end, Match& match) const {
    const size_t limit = anchor_end - std::min(anchor_end, anchor_.size() + 2 * reach);
    size_t at = anchor_end;
    for (size_t left = anchor_.size(); left > 0; left -= is_noise(text[--at]) ? 0 : 1) {
        if (at == limit) return false;
    }
    if (leading_) {
        while (at > limit && is_noise(text[at - 1])) --at;
        const size_t end = at;
        while (at > limit && belongs_to(*leading_, text[at - 1])) --at;
        if (at == end) return false;
        if (leading_ == Capture::name) at = start_of_library(text, at, end, limit);
        match.captures[static_cast<size_t>(*leading_)] = text.substr(at, end - at);
    }
    match.start = at;
    if (!at_line_start_) return true;
    // A label ends in a blank or a bracket, or in a bracket and a colon.
    if (at > 0 && text::is_word(text[at - 1])) return false;
    if (at > 1 && text[at - 1] == ':' && text::is_word(text[at - 2])) return false;
    return without_prefix(since_line_break(text.substr(limit, at - limit))).empty();
}

std::optional<Match> Pattern::match(std::string_view text, size_t anchor_end) const {
    // Short words such as "python" abound in paths, so those are turned away first.
    if (at_line_start_ && !leading_ && follows_path_or_word(text, anchor_end, anchor_)) return std::nullopt;
    Match match;
    // The rest of a line always matches, and is the dearest part to read.
    const bool takes_any = !steps_.empty() && steps_.front().capture == Capture::text;
    const bool matches = takes_any
                             ? match_backward(text, anchor_end, match) && match_forward(text, anchor_end, 0, match)
                             : match_forward(text, anchor_end, 0, match) && match_backward(text, anchor_end, match);
    return matches ? std::optional(match) : std::nullopt;
}

}  // namespace fa_doctor::explain
