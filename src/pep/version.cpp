#include "fa_doctor/pep/version.hpp"

#include <fmt/core.h>

#include <limits>
#include <stdexcept>
#include <tuple>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor {
namespace {

constexpr size_t longest_version = 256;

bool is_separator(char c) { return c == '.' || c == '-' || c == '_'; }

std::optional<uint64_t> take_number(std::string_view& text) {
    auto rest = text;
    const auto value = text::number<uint64_t>(text::take_while(rest, text::is_digit));
    if (value) text = rest;
    return value;
}

/// A suffix such as ".post1", "-rc.2" or "dev", whose number defaults to 0.
std::optional<uint64_t> take_suffix(std::string_view& text, std::initializer_list<std::string_view> spellings) {
    if (text.empty()) return std::nullopt;
    auto rest = text.substr(is_separator(text.front()) ? 1 : 0);
    for (const auto spelling : spellings) {
        if (!text::consume(rest, spelling)) continue;
        if (!rest.empty() && is_separator(rest.front())) rest.remove_prefix(1);
        text = rest;
        return take_number(text).value_or(0);
    }
    return std::nullopt;
}

bool is_valid_local(std::string_view local) {
    while (!text::take_while(local, text::is_alnum).empty()) {
        if (local.empty()) return true;
        if (!is_separator(local.front())) return false;
        local.remove_prefix(1);
    }
    return false;
}

/// Numbers sort above words, and by length first so that any size compares.
std::tuple<bool, size_t, std::string> take_local_segment(std::string_view& local) {
    auto segment = text::take_while(local, text::is_alnum);
    if (!local.empty()) local.remove_prefix(1);
    if (!std::all_of(segment.begin(), segment.end(), text::is_digit)) return {false, 0, text::lower(segment)};
    text::take_while(segment, [](char c) { return c == '0'; });
    return {true, segment.size(), std::string(segment)};
}

}  // namespace

std::optional<Series> Series::parse(std::string_view text) {
    if (text.empty() || text.ends_with('.') || text.find_first_not_of("0123456789.") != text.npos) return std::nullopt;
    const auto first = text::number(text::take_field(text, '.'));
    const auto second = text.empty() ? 0 : text::number(text::take_field(text, '.'));
    if (!first || !second || *first > 99999 || *second > 99999) return std::nullopt;
    return Series{*first, *second};
}

std::string Series::str() const { return std::to_string(major) + '.' + std::to_string(minor); }

Version::Version(std::string_view text) {
    auto parsed = parse(text);
    if (!parsed) throw std::logic_error(fmt::format("'{}' is not a version", text));
    *this = std::move(*parsed);
}

Version::Version(Series series)
    : text_(series.str()), release_{static_cast<uint64_t>(series.major), static_cast<uint64_t>(series.minor)} {}

std::optional<Version> Version::parse(std::string_view text) {
    text = text::trim(text);
    if (text.size() > longest_version) return std::nullopt;
    const size_t plus = text.find('+');
    if (plus != text.npos && !is_valid_local(text.substr(plus + 1))) return std::nullopt;
    const auto lowered = text::lower(text.substr(0, plus));
    std::string_view rest = lowered;
    text::consume(rest, "v");

    Version version;
    auto number = take_number(rest);
    if (number && text::consume(rest, "!")) version.epoch_ = *std::exchange(number, take_number(rest));
    if (!number) return std::nullopt;
    version.release_.reserve(3);
    version.release_.push_back(*number);
    while (rest.size() > 1 && rest[0] == '.' && text::is_digit(rest[1])) {
        rest.remove_prefix(1);
        number = take_number(rest);
        if (!number) return std::nullopt;
        version.release_.push_back(*number);
    }
    if (const auto alpha = take_suffix(rest, {"alpha", "a"})) {
        version.pre_ = {0, *alpha};
    } else if (const auto beta = take_suffix(rest, {"beta", "b"})) {
        version.pre_ = {1, *beta};
    } else if (const auto candidate = take_suffix(rest, {"preview", "pre", "rc", "c"})) {
        version.pre_ = {2, *candidate};
    }
    if (rest.size() > 1 && rest[0] == '-' && text::is_digit(rest[1])) {
        rest.remove_prefix(1);
        version.post_ = take_number(rest);
    } else {
        version.post_ = take_suffix(rest, {"post", "rev", "r"});
    }
    version.dev_ = take_suffix(rest, {"dev"});
    if (!rest.empty()) return std::nullopt;
    version.text_ = text;
    return version;
}

Series Version::series() const {
    const auto bounded = [](uint64_t number) { return static_cast<int>(std::min<uint64_t>(number, 99999)); };
    return {bounded(part(0)), bounded(part(1))};
}

std::string_view Version::local() const { return text::after(text_, "+"); }

bool Version::is_postrelease_of(const Version& other) const {
    return post_ && !other.post_ && !other.dev_ && pre_ == other.pre_ && compare_release(other) == 0;
}

bool Version::is_far_behind(const Version& other) const {
    return part(0) + 2 <= other.part(0) || (part(0) == other.part(0) && part(1) + 15 <= other.part(1));
}

Version Version::public_version() const {
    Version result = *this;
    result.text_ = text::before(text_, "+");
    return result;
}

Version Version::base_version() const {
    Strings numbers;
    for (const auto number : release_) numbers.push_back(std::to_string(number));
    return Version((epoch_ == 0 ? "" : fmt::format("{}!", epoch_)) + text::join(numbers, "."));
}

std::strong_ordering Version::compare_release(const Version& other) const {
    auto order = epoch_ <=> other.epoch_;
    for (size_t index = 0; order == 0 && index < std::max(release_.size(), other.release_.size()); ++index) {
        order = part(index) <=> other.part(index);
    }
    return order;
}

std::strong_ordering Version::compare_public(const Version& other) const {
    if (const auto order = compare_release(other); order != 0) return order;
    const auto suffixes = [](const Version& version) {
        // 1.0.dev1 sorts before 1.0a1, and 1.0 after every pre-release.
        const int stage_without_pre = version.dev_ && !version.post_ ? -1 : 3;
        return std::tuple(version.pre_.value_or(std::pair<int, uint64_t>(stage_without_pre, 0)),
                          version.post_.has_value(), version.post_.value_or(0),
                          version.dev_.value_or(std::numeric_limits<uint64_t>::max()));
    };
    return suffixes(*this) <=> suffixes(other);
}

std::strong_ordering Version::operator<=>(const Version& other) const {
    auto order = compare_public(other);
    auto mine = local();
    auto theirs = other.local();
    while (order == 0 && !mine.empty() && !theirs.empty()) {
        order = take_local_segment(mine) <=> take_local_segment(theirs);
    }
    return order != 0 ? order : mine.size() <=> theirs.size();
}

}  // namespace fa_doctor
