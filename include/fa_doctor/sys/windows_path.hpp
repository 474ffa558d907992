#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace fa_doctor::fs {

/// The part of std::filesystem::path that we use. The standard one holds UTF-16 on Windows, joins with backslashes,
/// and in libstdc++ takes //server/share for a folder of the current drive.
class path {  // NOLINT(readability-identifier-naming): the standard's name
public:
    path() = default;
    path(std::string_view text);
    path(const std::string& text) : path(std::string_view(text)) {}
    path(const char* text) : path(std::string_view(text)) {}

    operator std::string() const { return text_; }
    std::string string() const { return text_; }
    const std::string& native() const { return text_; }
    bool empty() const { return text_.empty(); }

    bool is_absolute() const { return root_size() > 1; }
    bool has_relative_path() const { return text_.size() > root_size(); }
    bool has_extension() const { return !extension().empty(); }
    path relative_path() const { return text_.substr(root_size()); }
    path parent_path() const;
    path filename() const;
    path stem() const;
    path extension() const;

    /// Neither path may hold `.` or `..`.
    path lexically_relative(const path& base) const;

    path& operator/=(const path& more);
    friend path operator/(path left, const path& right) { return left /= right; }
    friend bool operator==(const path& left, const path& right) = default;
    friend auto operator<=>(const path& left, const path& right) = default;

private:
    /// Of "C:/", "//server/share/" or "/".
    size_t root_size() const;

    std::string text_;
};

}  // namespace fa_doctor::fs
