#include "fa_doctor/pep/requirement.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor {
namespace {

bool is_name_character(char c) { return text::is_word(c) || c == '-' || c == '.'; }

bool shares_prefix(const Version& candidate, const Version& prefix, size_t parts) {
    for (size_t index = 0; index < parts; ++index) {
        if (candidate.part(index) != prefix.part(index)) return false;
    }
    return candidate.epoch() == prefix.epoch();
}

}  // namespace

std::string normalize_name(std::string_view name) {
    std::string result;
    for (const char c : text::lower(name)) {
        if (c != '-' && c != '_' && c != '.') {
            result += c;
        } else if (!result.ends_with('-')) {
            result += '-';
        }
    }
    return result;
}

Specifier::Specifier(std::string_view text) {
    auto parsed = parse(text);
    if (!parsed) throw std::logic_error(fmt::format("'{}' is not a version range", text));
    *this = std::move(*parsed);
}

std::optional<Specifier> Specifier::parse(std::string_view text) {
    Specifier specifier;
    for (auto part : text::split(text::trim(text), ',')) {
        part = text::trim(part);
        if (part.empty()) continue;
        const auto comparison = text::take_while(part, [](char c) { return has(std::string_view("<>=!~"), c); });
        const bool equality = comparison == "==" || comparison == "!=" || comparison == "===";
        const bool ordering = comparison == "<" || comparison == "<=" || comparison == ">" || comparison == ">=";
        if (!equality && !ordering && comparison != "~=") return std::nullopt;
        const bool wildcard = part.ends_with(".*");
        if (wildcard) part.remove_suffix(2);
        const auto version = Version::parse(part);
        if (!version || (!equality && (wildcard || !version->local().empty()))) return std::nullopt;
        if (wildcard && *version != version->base_version()) return std::nullopt;
        if (comparison == "~=" && version->release().size() < 2) return std::nullopt;
        specifier.clauses_.push_back({std::string(comparison), *version, wildcard});
    }
    return specifier;
}

bool Specifier::Clause::contains(const Version& candidate) const {
    if (comparison == "===") return text::lower(candidate.str()) == text::lower(version.str());
    const auto order = candidate.compare_public(version);
    if (comparison == "==" || comparison == "!=") {
        const bool equal = wildcard ? shares_prefix(candidate, version, version.release().size())
                                    : order == 0 && (version.local().empty() || candidate == version);
        return equal == (comparison == "==");
    }
    if (comparison == "<=") return order <= 0;
    if (comparison == ">=") return order >= 0;
    if (comparison == "~=") return order >= 0 && shares_prefix(candidate, version, version.release().size() - 1);
    if (comparison == ">") return order > 0 && !candidate.is_postrelease_of(version);
    // "<2.8" also keeps out the pre-releases of 2.8.
    if (order >= 0 || version.is_prerelease() || !candidate.is_prerelease()) return order < 0;
    const auto first_prerelease = Version::parse(version.str() + ".dev0");
    return !first_prerelease || candidate.compare_public(*first_prerelease) < 0;
}

bool Specifier::contains(const Version& version) const {
    return std::all_of(clauses_.begin(), clauses_.end(),
                       [&](const Clause& clause) { return clause.contains(version); });
}

std::optional<Series> Specifier::pinned_series() const {
    for (const auto& clause : clauses_) {
        const size_t parts = clause.version.release().size();
        const bool is_equality = clause.comparison == "==" && (!clause.wildcard || parts > 1);
        if (is_equality || (clause.comparison == "~=" && parts > 2)) return clause.version.series();
    }
    return std::nullopt;
}

std::optional<Version> Specifier::exact_version() const {
    for (const auto& clause : clauses_) {
        if (clause.comparison.starts_with("==") && !clause.wildcard) return clause.version;
    }
    return std::nullopt;
}

Specifier Specifier::operator&(const Specifier& other) const {
    auto both = *this;
    for (const auto& clause : other.clauses_) {
        const bool is_bound = clause.comparison.starts_with('<') || clause.comparison.starts_with('>');
        const auto same_kind = std::ranges::find(both.clauses_, clause.comparison, &Clause::comparison);
        if (!is_bound || same_kind == both.clauses_.end()) {
            add_once(both.clauses_, clause);
        } else if (same_kind->contains(clause.version)) {
            *same_kind = clause;  // the tighter of two bounds
        }
    }
    // Beside an exact version that they accept, the other clauses say nothing.
    if (const auto exact = both.exact_version(); exact && both.contains(*exact)) return Specifier("==" + exact->str());
    return both;
}

bool Specifier::is_satisfiable() const {
    // Every stretch of accepted versions starts at zero, at a clause's version, or just above one.
    const auto starts_at = [&](const Clause& clause) {
        const auto base = clause.version.base_version().str();
        const auto next = Version::parse(base.substr(0, base.find_last_of(".!") + 1) +
                                         std::to_string(clause.version.release().back() + 1));
        return contains(clause.version) || contains(Version(base + ".0.0.0.1")) || (next && contains(*next));
    };
    return contains(Version("0")) || std::ranges::any_of(clauses_, starts_at);
}

Specifier Specifier::without_local_labels() const {
    auto plain = *this;
    for (auto& clause : plain.clauses_) clause.version = clause.version.public_version();
    return plain;
}

std::string Specifier::str() const {
    Strings parts;
    for (const auto& clause : clauses_) {
        parts.push_back(clause.comparison + clause.version.str() + (clause.wildcard ? ".*" : ""));
    }
    return text::join(parts, ",");
}

std::optional<Requirement> Requirement::parse(std::string_view text) {
    const auto [body, marker] = text::cut(text, ";");
    auto rest = text::trim(body);
    const auto name = text::take_while(rest, is_name_character);
    if (name.empty() || !text::is_alnum(name.front()) || !text::is_alnum(name.back())) return std::nullopt;
    Requirement requirement{.name = normalize_name(name), .marker = std::string(text::trim(marker))};
    rest = text::trim(rest);
    if (text::consume(rest, "[")) {
        if (!text::contains(rest, "]")) return std::nullopt;
        requirement.extras = text::take_field(rest, ']');
        rest = text::trim(rest);
    }
    if (text::consume(rest, "@")) {
        requirement.url = text::trim(rest);
        return requirement;
    }
    const auto specifier = Specifier::parse(text::trim(rest, "()"));
    if (!specifier) return std::nullopt;
    requirement.specifier = *specifier;
    return requirement;
}

std::string Requirement::str() const {
    return name + (extras.empty() ? "" : "[" + extras + "]") + (url.empty() ? specifier.str() : " @ " + url);
}

}  // namespace fa_doctor
