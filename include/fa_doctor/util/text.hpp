#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fa_doctor {

using Strings = std::vector<std::string>;

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <class Value>
void append(std::vector<Value>& to, std::vector<Value> more) {
    to.insert(to.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

template <class Value>
void add_once(std::vector<Value>& to, const std::type_identity_t<Value>& value) {
    if (!has(to, value)) to.push_back(value);
}

namespace text {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_alpha(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_alnum(char c) { return is_digit(c) || is_alpha(c); }
inline bool is_word(char c) { return is_alnum(c) || c == '_'; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// Removes `prefix` from the front of `text`, if it is there.
inline bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

template <class Predicate>
std::string_view take_while(std::string_view& text, Predicate belongs) {
    size_t size = 0;
    while (size < text.size() && belongs(text[size])) ++size;
    const auto taken = text.substr(0, size);
    text.remove_prefix(size);
    return taken;
}

/// Removes and returns everything up to the next separator, and drops the separator.
inline std::string_view take_field(std::string_view& text, char separator) {
    const auto field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
}

template <class Number = int>
std::optional<Number> number(std::string_view text, int base = 10) {
    Number value{};
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(last - text.size(), last, value, base);
    if (error != std::errc{} || end != last) return std::nullopt;
    return value;
}

inline std::string_view trim(std::string_view text) {
    take_while(text, is_space);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    return text;
}

std::string_view trim(std::string_view text, std::string_view characters);
std::string lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The parts before and after the first separator; the second is empty where there is none.
inline std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator) {
    const size_t at = separator.size() == 1 ? text.find(separator.front()) : text.find(separator);
    if (at == text.npos) return {text, {}};
    return {text.substr(0, at), text.substr(at + separator.size())};
}
inline std::string_view before(std::string_view text, std::string_view mark) { return cut(text, mark).first; }
inline std::string_view after(std::string_view text, std::string_view mark) { return cut(text, mark).second; }

/// Keeps empty fields. An empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
std::vector<std::string_view> words(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);

/// The first run of digits and dots, such as "12.1" in "release 12.1, V12".
std::string_view first_dotted_number(std::string_view text);
std::string_view last_line(std::string_view text);
/// As "C:/" and "C:\" have.
inline bool has_drive(std::string_view path) {
    return path.size() > 2 && is_alpha(path[0]) && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
}

/// On any system.
inline bool is_absolute(std::string_view path) {
    return path.starts_with('/') || path.starts_with("\\\\") || has_drive(path);
}

std::string_view file_name(std::string_view path);
std::string parent_path(std::string_view path);
bool is_inside(std::string_view path, std::string_view folder);

/// `*` stands for any text, slashes included.
bool glob_matches(std::string_view pattern, std::string_view text);
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& words);
std::string byte_count(uint64_t bytes);
std::string shortened(std::string_view text, size_t limit);

/// The choice that `word` is probably a misspelling of.
std::optional<std::string> nearest_spelling(std::string_view word, const Strings& choices, size_t most_edits);

/// "; did you mean 'x'?", or nothing.
std::string spelling_hint(std::string_view word, const Strings& choices);

}  // namespace text
}  // namespace fa_doctor
