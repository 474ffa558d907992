#pragma once

#include <string>
#include <string_view>

// What terminals, launchers, CI services and Markdown add to a program's output.
namespace fa_doctor::explain {

inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }

/// Bytes that pasting adds, drops or changes: blanks, line breaks, quotes, Markdown marks and all that is not ASCII.
inline bool is_noise(char c) {
    const auto byte = static_cast<unsigned char>(c);
    return byte <= ' ' || byte >= 0x7F || c == '\'' || c == '"' || c == '`' || c == '*' || c == '#' || c == '>' ||
           c == '|' || c == '\\';
}

inline char fold_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Appends `text` without its colour codes and rank labels, which can fall inside a message. Returns the unread end,
/// which may be half a code, unless `last`.
std::string_view append_undecorated(std::string& to, std::string_view text, bool last);

/// A line without its timestamps, rank labels, log levels and quote marks.
std::string_view without_prefix(std::string_view line);

std::string_view up_to_line_break(std::string_view text);
std::string_view since_line_break(std::string_view text);

enum class LineKind {
    output,
    warning,
    statement,  // a traceback's copy of the statement that raised it
    listing,    // source code shown around some other failure
};

/// How a message was printed, given the text before it on its line.
LineKind line_kind_after(std::string_view lead);

}  // namespace fa_doctor::explain
