#include "fa_doctor/util/text.hpp"

#include <fmt/core.h>

#include <numeric>

#include "fa_doctor/util/encoding.hpp"

namespace fa_doctor::text {
namespace {

size_t edit_distance(std::string_view left, std::string_view right) {
    std::vector<size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : left) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column < row.size(); ++column) {
            const size_t replaced = diagonal + (letter == right[column - 1] ? 0 : 1);
            diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text, std::string_view characters) {
    const size_t first = text.find_first_not_of(characters);
    if (first == text.npos) return {};
    return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) {
        if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (size_t at = text.find(from); at != text.npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> fields;
    if (!text.empty()) fields.reserve(8);
    const bool ends_with_empty_field = text.ends_with(separator);
    while (!text.empty()) fields.push_back(take_field(text, separator));
    if (ends_with_empty_field) fields.emplace_back();
    return fields;
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> found;
    for (take_while(text, is_space); !text.empty(); take_while(text, is_space)) {
        found.push_back(take_while(text, [](char c) { return !is_space(c); }));
    }
    return found;
}

std::string join(const Strings& parts, std::string_view separator) {
    std::string result;
    for (const auto& part : parts) result.append(&part == parts.data() ? "" : separator).append(part);
    return result;
}

std::string_view first_dotted_number(std::string_view text) {
    take_while(text, [](char c) { return !is_digit(c); });
    return trim(take_while(text, [](char c) { return is_digit(c) || c == '.'; }), ".");
}

std::string_view last_line(std::string_view text) {
    text = trim(text);
    return trim(text.substr(text.rfind('\n') + 1));
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_path(std::string_view path) {
    if (!contains(path, "/")) return ".";
    const size_t last = path.find_last_not_of('/', path.rfind('/'));
    return last == path.npos ? "/" : std::string(path.substr(0, last + 1));
}

bool is_inside(std::string_view path, std::string_view folder) {
    return !folder.empty() && consume(path, folder) && (path.empty() || path.front() == '/');
}

bool glob_matches(std::string_view pattern, std::string_view text) {
    if (!contains(pattern, "*")) return pattern == text;
    if (!consume(text, take_field(pattern, '*'))) return false;
    while (contains(pattern, "*")) {
        const auto part = take_field(pattern, '*');
        const size_t at = text.find(part);
        if (at == text.npos) return false;
        text.remove_prefix(at + part.size());
    }
    return text.ends_with(pattern);
}

std::string shell_quote(std::string_view word) {
    const auto is_plain = [](char c) { return is_word(c) || has(std::string_view("-+=./:,@%"), c); };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return std::string(word);
    if (printable(word) == word) return "'" + replace_all(word, "'", R"('\'')") + "'";
    // A tab, a line break or a stray byte would not survive being shown and pasted, so it is written as an escape.
    std::string quoted = "$'";
    for (const char c : word) {
        if (c >= ' ' && c <= '~' && c != '\'' && c != '\\' && c != '!') {
            quoted += c;
        } else {
            quoted += c == '\t' ? "\\t" : c == '\n' ? "\\n" : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
        }
    }
    return quoted + "'";
}

std::string shell_join(const Strings& words) {
    Strings quoted;
    for (const auto& word : words) quoted.push_back(shell_quote(word));
    return join(quoted, " ");
}

std::string byte_count(uint64_t bytes) {
    const auto amount = static_cast<double>(bytes);
    if (amount >= 1e9) return fmt::format("{:.1f} GB", amount / 1e9);
    if (amount >= 1e6) return fmt::format("{:.1f} MB", amount / 1e6);
    if (amount >= 1e3) return fmt::format("{:.0f} kB", amount / 1e3);
    return fmt::format("{} bytes", bytes);
}

std::string shortened(std::string_view text, size_t limit) {
    if (text.size() <= limit) return std::string(text);
    return std::string(text.substr(0, limit)) + "...";
}

std::optional<std::string> nearest_spelling(std::string_view word, const Strings& choices, size_t most_edits) {
    std::optional<std::string> nearest;
    size_t least = most_edits + 1;
    for (const auto& choice : choices) {
        if (const size_t distance = edit_distance(word, choice); distance < least) {
            least = distance;
            nearest = choice;
        }
    }
    return nearest;
}

std::string spelling_hint(std::string_view word, const Strings& choices) {
    const auto nearest = nearest_spelling(word, choices, word.size() < 4 ? 1 : 2);
    return nearest ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace fa_doctor::text
