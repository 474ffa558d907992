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

bool is_comparison_character(char c) { return has(std::string_view("<>=!~"), c); }

/// The valid clause that is nearest to a comparison and its operand.
std::optional<Specifier> repaired_clause(std::string comparison, std::string_view operand) {
    const std::string version(text::trim(operand, " \t'\"()"));
    if (comparison == "!=~") return Specifier::parse("!=" + version + ".*");
    if (auto clause = Specifier::parse(comparison + version)) return clause;
    const bool is_equality = comparison == "==" || comparison == "!=";
    const auto plain = std::string(text::trim(text::before(text::before(version, "*"), "+"), "."));
    if (auto clause = Specifier::parse(comparison + plain + (is_equality ? ".*" : ""))) return clause;
    if (comparison == "~=") comparison = ">=";
    if (is_equality || !text::first_dotted_number(plain).starts_with(plain.substr(0, 1))) return std::nullopt;
    return Specifier::parse(comparison + std::string(text::first_dotted_number(plain)));
}

template <class SpecifierParser>
std::optional<Requirement> parse_requirement(std::string_view text, SpecifierParser parse_specifier) {
    const auto [body, marker] = split_marker(text);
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
    const std::optional<Specifier> specifier = parse_specifier(text::trim(rest, "()"));
    if (!specifier) return std::nullopt;
    requirement.specifier = *specifier;
    return requirement;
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
        if (part.starts_with("===") && !Version::parse(part.substr(3))) {
            const auto literal = text::trim(part.substr(3));
            if (literal.find_first_of(" \t\r\n;)") != literal.npos) return std::nullopt;
            specifier.clauses_.push_back(
                {.comparison = "===", .version = Version("0"), .literal = std::string(literal)});
            continue;
        }
        const auto comparison = text::take_while(part, is_comparison_character);
        const bool equality = comparison == "==" || comparison == "!=" || comparison == "===";
        const bool ordering = comparison == "<" || comparison == "<=" || comparison == ">" || comparison == ">=";
        if (!equality && !ordering && comparison != "~=") return std::nullopt;
        const bool wildcard = part.ends_with(".*");
        if (wildcard) part.remove_suffix(2);
        const auto version = Version::parse(part);
        if (!version || (!equality && (wildcard || !version->local().empty()))) return std::nullopt;
        if (wildcard && *version != version->base_version()) return std::nullopt;
        if (comparison == "~=" && version->release().size() < 2) return std::nullopt;
        specifier.clauses_.push_back(
            {.comparison = std::string(comparison), .version = *version, .wildcard = wildcard});
    }
    return specifier;
}

Specifier Specifier::parse_leniently(std::string_view text) {
    if (auto valid = parse(text)) return std::move(*valid);
    Specifier specifier;
    while (!text.empty()) {
        text::take_while(text, [](char c) { return !is_comparison_character(c); });
        const std::string comparison(text::take_while(text, is_comparison_character));
        // The comma may be missing, as in ">=7.2<8". A `!` also ends an epoch.
        const auto operand = text.substr(0, std::min(text.find_first_of(",<>=~"), text.find("!=")));
        text.remove_prefix(operand.size());
        if (auto clause = repaired_clause(comparison, operand)) append(specifier.clauses_, std::move(clause->clauses_));
    }
    return specifier;
}

bool Specifier::Clause::contains(const Version& candidate) const {
    if (comparison == "===") return !literal && text::lower(candidate.str()) == text::lower(version.str());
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
        if (clause.comparison.starts_with("==") && !clause.wildcard && !clause.literal) return clause.version;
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
        parts.push_back(clause.comparison + clause.literal.value_or(clause.version.str()) +
                        (clause.wildcard ? ".*" : ""));
    }
    return text::join(parts, ",");
}

std::optional<Requirement> Requirement::parse(std::string_view text) {
    return parse_requirement(text, Specifier::parse);
}

std::optional<Requirement> Requirement::parse_leniently(std::string_view text) {
    return parse_requirement(text, Specifier::parse_leniently);
}

std::string Requirement::str() const {
    return name + (extras.empty() ? "" : "[" + extras + "]") + (url.empty() ? specifier.str() : " @ " + url);
}

}  // namespace fa_doctor
