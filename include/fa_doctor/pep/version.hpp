#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fa_doctor {

/// The first two numbers of a version: torch 2.10, CUDA 12.4, glibc 2.31, compute capability 8.0.
struct Series {
    int major = 0;
    int minor = 0;

    /// Takes "12", "12.4" and "12.4.1".
    static std::optional<Series> parse(std::string_view text);
    std::string str() const;
    auto operator<=>(const Series&) const = default;
};

/// A PEP 440 version that remembers how it was written.
class Version {
public:
    Version() = default;

    /// For constants and built-in data; throws where `parse` would fail.
    explicit Version(std::string_view text);
    explicit Version(Series series);
    static std::optional<Version> parse(std::string_view text);

    const std::string& str() const { return text_; }
    uint64_t epoch() const { return epoch_; }
    const std::vector<uint64_t>& release() const { return release_; }
    uint64_t part(size_t index) const { return index < release_.size() ? release_[index] : 0; }
    Series series() const;
    std::string_view local() const;

    bool is_prerelease() const { return pre_.has_value() || dev_.has_value(); }
    bool is_development() const { return dev_.has_value(); }
    bool is_postrelease() const { return post_.has_value(); }
    bool is_postrelease_of(const Version& other) const;

    /// Whether two major releases, or fifteen minor ones, lie between. For most projects that is years.
    bool is_far_behind(const Version& other) const;

    /// Without the local label.
    Version public_version() const;

    /// Epoch and release numbers only.
    Version base_version() const;

    std::strong_ordering compare_public(const Version& other) const;
    std::strong_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return (*this <=> other) == 0; }

private:
    std::strong_ordering compare_release(const Version& other) const;

    std::string text_;
    uint64_t epoch_ = 0;
    std::vector<uint64_t> release_;
    std::optional<std::pair<int, uint64_t>> pre_;  // a, b or rc as 0, 1 or 2, and its number
    std::optional<uint64_t> post_;
    std::optional<uint64_t> dev_;
};

}  // namespace fa_doctor
