#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fa_doctor/pep/version.hpp"

namespace fa_doctor {

/// PEP 503's spelling: lower case, with each run of `-_.` as one dash.
std::string normalize_name(std::string_view name);

/// Comma-separated PEP 440 clauses. Pre-releases count like any version.
class Specifier {
public:
    Specifier() = default;

    /// For constants and built-in data; throws where `parse` would fail.
    explicit Specifier(std::string_view text);
    static std::optional<Specifier> parse(std::string_view text);

    /// For published metadata, which predates PEP 440's rules. Repairs clauses such as `>=1.0.*` as uv does, and leaves
    /// out those that name no version.
    static Specifier parse_leniently(std::string_view text);

    bool contains(const Version& version) const;
    bool empty() const { return clauses_.empty(); }

    /// The one release, such as 2.10, that an `==` clause holds it to.
    std::optional<Series> pinned_series() const;
    std::string str() const;

    /// The version that an `==` clause without a wildcard names.
    std::optional<Version> exact_version() const;

    /// The versions that both accept.
    Specifier operator&(const Specifier& other) const;
    bool is_satisfiable() const;
    bool overlaps(const Specifier& other) const { return (*this & other).is_satisfiable(); }
    Specifier without_local_labels() const;

private:
    struct Clause {
        std::string comparison;
        Version version;
        bool wildcard = false;
        std::optional<std::string> literal;  // after `===`, where it is no version

        bool contains(const Version& candidate) const;
        bool operator==(const Clause&) const = default;
    };

    std::vector<Clause> clauses_;
};

/// A PEP 508 requirement.
struct Requirement {
    std::string name;
    std::string extras;
    Specifier specifier;
    std::string url;
    std::string marker;

    static std::optional<Requirement> parse(std::string_view text);

    /// Reads the versions with `Specifier::parse_leniently`.
    static std::optional<Requirement> parse_leniently(std::string_view text);
    std::string str() const;

    /// Its URL and extras, as an editable or a nameless one is written.
    std::string place() const { return url + (extras.empty() ? "" : "[" + extras + "]"); }
};

using MarkerValues = std::map<std::string, std::string, std::less<>>;

/// A requirement or a URL, and its marker. A semicolon inside a URL starts no marker.
std::pair<std::string_view, std::string_view> split_marker(std::string_view requirement);

/// An empty marker holds; one that cannot be read does not.
bool marker_holds(std::string_view marker, const MarkerValues& values);

/// Nothing where it cannot be read, or turns on a variable that has no value.
std::optional<bool> decide_marker(std::string_view marker, const MarkerValues& values);

}  // namespace fa_doctor
