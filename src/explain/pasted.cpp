#include "fa_doctor/explain/pasted.hpp"

#include <array>

#include "fa_doctor/explain/labels.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t longest_colour_code = 40;
constexpr size_t longest_pasted_label = 80;

/// The escape byte as shells, JSON, syslog, browsers and the Windows console show it.
size_t escape_size_at_end(std::string_view text) {
    for (const std::string_view escape :
         {"\x1B", "^[", "\\x1b", "\\033", "\\u001b", "#033", "\xE2\x90\x9B", "\xEF\xBF\xBD", "\xE2\x86\x90"}) {
        if (text.ends_with(escape)) return escape.size();
    }
    return 0;
}

/// The size of the code that starts with the `[` of `text`, or 0.
size_t colour_code_size(std::string_view text, std::string_view earlier, bool follows_code) {
    auto rest = text.substr(1, longest_colour_code);
    const auto parameters = text::take_while(rest, [](char c) { return text::is_digit(c) || c == ';' || c == '?'; });
    if (rest.empty() || !text::is_alpha(rest.front())) return 0;
    const size_t size = parameters.size() + 2;
    if (earlier.ends_with('\x1B')) return size;
    // Copying often loses the escape byte itself.
    const bool escaped = escape_size_at_end(earlier) != 0;
    if (rest.front() == 'K') return escaped || follows_code ? size : 0;
    return rest.front() == 'm' && (escaped || !parameters.empty() || rest.starts_with("m[K")) ? size : 0;
}

/// The size of torch's "[rank0]:" or torchrun's "[default0]:" at the start of `text`, or 0.
size_t rank_label_size(std::string_view text) {
    auto rest = text.substr(0, longest_colour_code);
    const size_t size = rest.size();
    if (!text::consume(rest, "[rank") && !text::consume(rest, "[default")) return 0;
    return !text::take_while(rest, text::is_digit).empty() && text::consume(rest, "]:") ? size - rest.size() : 0;
}

bool is_clock_or_counter(std::string_view word) {
    return std::none_of(word.begin(), word.end(), [](char c) { return text::is_alpha(c) && c != 'T' && c != 'Z'; });
}

bool is_label(std::string_view word) {
    static constexpr std::array<std::string_view, 18> words{"E",   "INFO", "DEBUG", "ERROR", "AM",  "PM",
                                                            "Jan", "Feb",  "Mar",   "Apr",   "May", "Jun",
                                                            "Jul", "Aug",  "Sep",   "Oct",   "Nov", "Dec"};
    const bool names_host = word.ends_with(':') && word.size() > 1 && text::is_digit(word[word.size() - 2]) &&
                            word.find_first_of("/.:") == word.size() - 1;
    return names_host || is_clock_or_counter(word) || has(words, word);
}

/// Where `part` last ends in `text`, or 0.
size_t last_end_of(std::string_view text, std::string_view part) {
    size_t end = 0;
    for (size_t at = text.find(part); at != text.npos; at = text.find(part, end)) end = at + part.size();
    return end;
}

/// What follows the last "SomeError: ", for reports whose line breaks were lost.
std::string_view since_exception(std::string_view lead) {
    return lead.substr(std::max(last_end_of(lead, "Error: "), last_end_of(lead, "Exception: ")));
}

/// IPython and rich number and indent the lines around the failing one.
bool is_numbered_source(std::string_view lead, bool raises) {
    text::take_while(lead, is_noise);
    if (text::take_while(lead, text::is_digit).empty()) return false;
    const auto indent = text::take_while(lead, [](char c) { return is_noise(c) && c != '"' && c != '\''; });
    const bool is_string = lead.starts_with('"') || lead.starts_with('\'') || lead.starts_with("f\"");
    return indent.size() >= 4 && (raises || is_string || text::contains(lead, " = "));
}

}  // namespace

std::string_view append_undecorated(std::string& to, std::string_view text, bool last) {
    // A bare "[K" is a code only right after another, so the unread end never starts there.
    bool follows_code = false;
    while (true) {
        const auto plain = text.substr(0, text.find('['));
        to += plain;
        text.remove_prefix(plain.size());
        follows_code = follows_code && plain.empty();
        if (text.empty() || (!last && !follows_code && text.size() < 4 * longest_colour_code)) return text;
        if (const size_t label = rank_label_size(text)) {
            text.remove_prefix(label);
            follows_code = false;
            continue;
        }
        const size_t size = colour_code_size(text, to, follows_code);
        follows_code = size != 0;
        if (follows_code) {
            to.resize(to.size() - escape_size_at_end(to));
        } else {
            to += '[';
        }
        text.remove_prefix(std::max<size_t>(size, 1));
    }
}

std::string_view without_prefix(std::string_view line) {
    while (true) {
        line = without_collector_labels(line).text;
        text::take_while(line, [](char c) { return is_noise(c) && c != '"' && c != '\''; });
        if (line.empty()) return line;
        const auto start = line.substr(0, longest_pasted_label);
        size_t size = std::min(start.find_first_of(" \t"), start.size());
        if (line.front() == '[' || line.front() == '(') {
            size = start.find(line.front() == '[' ? ']' : ')');
            if (size == start.npos) return line;
            size += start.substr(size + 1).starts_with(':') ? 2 : 1;
        } else if (size == start.size() || !is_label(start.substr(0, size))) {
            return line;
        }
        line.remove_prefix(size);
    }
}

std::string_view up_to_line_break(std::string_view text) {
    text = text.substr(0, text.find('\n'));
    return text.substr(0, text.find('\r'));
}

std::string_view since_line_break(std::string_view text) {
    size_t start = text.size();
    while (start > 0 && !is_line_break(text[start - 1])) --start;
    return text.substr(start);
}

LineKind line_kind_after(std::string_view lead) {
    if (const auto code = since_exception(lead); code.find_first_of("\"'") != code.npos) {
        const bool raises = text::contains(code, "raise ") || text::contains(code, " assert ");
        if (is_numbered_source(code, raises) || text::contains(code, "warnings.warn(")) return LineKind::listing;
        if (raises) return LineKind::statement;
    }
    const size_t warning = std::max(last_end_of(lead, "Warning"), last_end_of(lead, "WARN"));
    // "WARNING: failed with ImportError: ..." is still a warning; a traceback run into the same line is not.
    return warning != 0 && !text::contains(lead.substr(warning), "Traceback") ? LineKind::warning : LineKind::output;
}

}  // namespace fa_doctor::explain
