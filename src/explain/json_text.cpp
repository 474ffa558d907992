#include "fa_doctor/explain/json_text.hpp"

#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr size_t longest_held_value = 64 * 1024;
constexpr size_t longest_escape = 12;  // a pair of \uXXXX
constexpr size_t longest_key = 64;
constexpr size_t deepest_nesting = 256;
constexpr size_t remembered_text = 4096;
constexpr size_t docker_line_limit = 16 * 1024;

bool holds_output(std::string_view key) {
    return has(Words{"log", "message", "msg", "text", "textpayload", "text/plain", "traceback", "event", "line", "data",
                     "body", "output", "stdout", "stderr", "error", "exception", "exc_info", "_raw", "@message"},
               key);
}

/// A notebook's code, pictures and HTML, and journald's own fields.
bool never_holds_output(std::string_view key) {
    return key == "source" || key == "input" || key == "display_name" || key.starts_with('_') ||
           text::contains(key, "/") || text::contains(key, "time") || text::contains(key, "date");
}

/// Names, levels and identifiers are single words.
bool is_prose(std::string_view value) {
    return std::ranges::any_of(value, text::is_space) && std::ranges::any_of(value, text::is_alpha);
}

std::string unescaped(std::string_view escaped) {
    std::string result;
    while (true) {
        const auto plain = text::before(escaped, "\\");
        result += plain;
        escaped.remove_prefix(plain.size());
        if (escaped.size() < 2) return result.append(escaped);
        std::u16string units;
        for (; escaped.starts_with("\\u") && escaped.size() >= 6; escaped.remove_prefix(6)) {
            const auto unit = text::number<uint16_t>(escaped.substr(2, 4), 16);
            if (!unit) break;
            units += static_cast<char16_t>(*unit);
        }
        if (!units.empty()) {
            result += utf8_from_utf16(std::move(units));
            continue;
        }
        const size_t known = std::string_view("nrtbf\"\\/").find(escaped[1]);
        result += known == escaped.npos ? escaped.substr(0, 2) : std::string_view("\n\r\t\b\f\"\\/").substr(known, 1);
        escaped.remove_prefix(2);
    }
}

constexpr auto is_punctuation = [](char c) {
    return text::is_space(c) || c == '{' || c == '}' || c == '[' || c == ']' || c == ',';
};

}  // namespace

bool JsonText::takes_line(std::string_view line) const {
    const auto start = text::take_while(line, is_punctuation);
    if (line.empty() || line.front() == '"') return !open_.empty() || has(start, '{');
    if (open_.empty()) return false;
    text::take_while(line, [](char c) { return text::is_digit(c) || c == '.' || c == '-' || is_punctuation(c); });
    return line.empty() || line.starts_with("null");
}

std::string_view JsonText::feed(std::string_view part) {
    while (!part.empty()) {
        const char c = part.front();
        if (place_ == Place::in_string) {
            read_string(part);
            continue;
        }
        if (place_ == Place::after_backslash) {
            value_ += c;
            place_ = Place::in_string;
        } else if (place_ == Place::after_quote) {
            // The quote closed the string only if JSON's punctuation follows.
            if (has(std::string_view(",:}]"), c)) {
                end_string(c == ':');
                continue;
            }
            if (!text::is_space(c) || value_.size() > value_size_ + longest_key) {
                place_ = Place::in_string;
                continue;
            }
            value_ += c;
        } else if (open_.empty() && !is_punctuation(c)) {
            return part;
        } else {
            read_structure(c);
        }
        part.remove_prefix(1);
    }
    return {};
}

void JsonText::read_structure(char c) {
    if (key_ == "message" && open_.ends_with("{[")) {
        if (text::is_digit(c) && digits_.size() < 4) digits_ += c;
        if (const auto byte = c == ',' || c == ']' ? text::number<uint8_t>(std::exchange(digits_, {})) : std::nullopt) {
            sink_(std::string(1, static_cast<char>(*byte)) + (c == ']' ? "\n" : ""));
        }
    }
    if (c == '"') {
        place_ = Place::in_string;
    } else if ((c == '{' || c == '[') && open_.size() < deepest_nesting) {
        if (c == '{' && !open_.ends_with('{')) end_object();
        open_ += c;
    } else if ((c == '}' || c == ']') && !open_.empty()) {
        open_.pop_back();
        if (c == '}' && !open_.ends_with('{')) end_object();
    }
}

void JsonText::read_string(std::string_view& part) {
    value_ += text::take_while(part, [](char c) { return c != '"' && c != '\\'; });
    if (value_.size() > longest_held_value) pass_on_value(false);
    if (part.empty()) return;
    value_size_ = value_.size();
    value_ += part.front();
    place_ = part.front() == '"' ? Place::after_quote : Place::after_backslash;
    part.remove_prefix(1);
}

void JsonText::end_string(bool is_key) {
    if (place_ == Place::after_quote) value_.resize(value_size_);
    place_ = Place::between_strings;
    if (is_key && !value_began_ && value_.size() <= longest_key) {
        key_ = text::lower(value_);
    } else if (key_ == "ename") {
        error_name_ = unescaped(value_);
    } else if (key_ == "evalue") {
        error_text_ = unescaped(value_);
    } else if (has(Words{"level", "levelname", "log.level", "severity"}, key_)) {
        is_warning_ = text::lower(value_).starts_with("warn");
    } else if (value_began_ || holds_output(key_) || value_.find_first_of(" \\") != value_.npos) {
        pass_on_value(true);
    }
    value_.clear();
    value_began_ = false;
}

void JsonText::pass_on_value(bool whole) {
    // An escape at the end of an unfinished value may be unfinished itself, and stays behind.
    size_t size = value_.size();
    if (const size_t escape = value_.rfind("\\u"); !whole && escape != value_.npos && escape + longest_escape > size) {
        size = value_.find_last_not_of('\\', escape) + 1;
        if (size == 0) size = value_.size();
    }
    const bool is_output = holds_output(key_);
    auto text = is_output || !never_holds_output(key_) ? unescaped(value_.substr(0, size)) : "";
    value_.erase(0, size);
    const bool began = std::exchange(value_began_, true);
    if (!is_output && !is_prose(text)) return;
    if (whole && !began && !open_.ends_with('[') && !text.empty() && text::contains(passed_on_, text)) return;

    const bool ends_line = text.ends_with('\n');
    logs_end_lines_ = logs_end_lines_ || (key_ == "log" && ends_line);
    const bool is_half_line = key_ == "log" && (logs_end_lines_ || text.size() == docker_line_limit);
    if (whole && !ends_line && !is_half_line) text += '\n';
    if (std::exchange(is_warning_, false)) text.insert(0, "WARNING: ");
    pass_on(text);
}

void JsonText::pass_on(const std::string& text) {
    sink_(text);
    passed_on_ += text;
    if (passed_on_.size() > 2 * remembered_text) passed_on_.erase(0, passed_on_.size() - remembered_text);
}

void JsonText::end_object() {
    const auto last_line = text::last_line(error_text_);
    if (!error_name_.empty() && !text::contains(passed_on_, last_line.empty() ? error_name_ : last_line)) {
        sink_(error_name_ + ": " + error_text_ + "\n");
    }
    for (auto* each : {&key_, &passed_on_, &error_name_, &error_text_}) each->clear();
    is_warning_ = false;
}

void JsonText::end_line() {
    if (place_ == Place::between_strings) return;
    const bool cut_short = place_ != Place::after_quote;
    end_string(false);
    if (cut_short) end_record();
}

void JsonText::end_record() {
    if (open_.empty()) return;
    open_.clear();
    end_object();
}

}  // namespace fa_doctor::explain
