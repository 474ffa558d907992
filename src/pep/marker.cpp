#include <utility>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {
namespace {

constexpr int deepest_nesting = 32;

/// Today's name for a variable that PEP 345 or setuptools spelt otherwise.
std::string current_name(std::string_view variable) {
    return variable == "python_implementation" ? "platform_python_implementation"
                                               : text::replace_all(variable, ".", "_");
}

/// PEP 508 compares versions where both sides are versions, and text otherwise. Nothing for an unknown sign.
std::optional<bool> compare_operands(const std::string& left, const std::string& sign, const std::string& right) {
    if (!has(Strings{"==", "!=", "<", "<=", ">", ">=", "~=", "==="}, sign)) return std::nullopt;
    // Older metadata has `python_version >= '3.6.*'`.
    const bool is_ordering = sign.starts_with('<') || sign.starts_with('>');
    const auto specifier = Specifier::parse(sign + std::string(is_ordering ? text::before(right, ".*") : right));
    if (const auto version = Version::parse(left); version && specifier) return specifier->contains(*version);
    if (left == right) return sign != "!=" && sign.ends_with('=');
    if (!is_ordering || left.empty() || right.empty()) return sign == "!=";  // an unknown value has no order
    return sign.starts_with('<') == (left < right);
}

class MarkerReader {
public:
    /// With `unknown_holds`, a comparison with a variable that has no value has that outcome.
    MarkerReader(std::string_view marker, const MarkerValues& values, std::optional<bool> unknown_holds = {})
        : rest_(marker), values_(values), unknown_holds_(unknown_holds) {}

    /// Nothing where it cannot be read.
    std::optional<bool> holds() {
        const bool result = any_of(0);
        return readable_ && text::trim(rest_).empty() ? std::optional(result) : std::nullopt;
    }

private:
    bool accept(std::string_view token) {
        rest_ = text::trim(rest_);
        return text::consume(rest_, token);
    }

    bool any_of(int depth) {
        bool result = all_of(depth);
        while (accept("or")) result = all_of(depth) || result;
        return result;
    }

    bool all_of(int depth) {
        bool result = term(depth);
        while (accept("and")) result = term(depth) && result;
        return result;
    }

    bool term(int depth) {
        if (depth >= deepest_nesting || !accept("(")) {
            const bool result = comparison();
            return std::exchange(met_unknown_, false) ? unknown_holds_.value_or(result) : result;
        }
        const bool result = any_of(depth + 1);
        if (!accept(")")) readable_ = false;
        return result;
    }

    std::string operand() {
        for (const char* quote : {"'", "\""}) {
            if (accept(quote)) return std::string(text::take_field(rest_, *quote));
        }
        const auto name = current_name(text::take_while(rest_, [](char c) { return text::is_word(c) || c == '.'; }));
        if (name.empty()) readable_ = false;
        if (name == "extra") met_extra_ = true;
        const auto found = values_.find(name);
        if (found == values_.end()) met_unknown_ = true;
        return found == values_.end() ? "" : found->second;
    }

    bool comparison() {
        met_extra_ = false;
        auto left = operand();
        const bool negated = accept("not");
        if (accept("in")) return text::contains(operand(), left) != negated;
        const std::string sign(text::take_while(rest_, [](char c) { return has(std::string_view("<>=!~"), c); }));
        auto right = operand();
        if (met_extra_) {  // its spelling is as free as that of a package's name
            left = normalize_name(left);
            right = normalize_name(right);
        }
        const auto outcome = compare_operands(left, sign, right);
        if (!outcome) readable_ = false;
        return outcome == true;
    }

    std::string_view rest_;
    const MarkerValues& values_;
    std::optional<bool> unknown_holds_;
    bool met_unknown_ = false;
    bool met_extra_ = false;
    bool readable_ = true;
};

}  // namespace

std::pair<std::string_view, std::string_view> split_marker(std::string_view requirement) {
    if (!text::contains(text::before(requirement, ";"), "://")) return text::cut(requirement, ";");
    // PEP 508 wants a blank before the semicolon. pip takes one after it, or none.
    for (size_t at = requirement.find(';'); at != requirement.npos; at = requirement.find(';', at + 1)) {
        const auto marker = requirement.substr(at + 1);
        if (text::is_space(requirement[at - 1]) || marker.empty() || text::is_space(marker.front()) ||
            MarkerReader(marker, {}).holds().has_value()) {
            return {requirement.substr(0, at), marker};
        }
    }
    return {requirement, {}};
}

bool marker_holds(std::string_view marker, const MarkerValues& values) {
    return marker.empty() || MarkerReader(marker, values).holds() == true;
}

std::optional<bool> decide_marker(std::string_view marker, const MarkerValues& values) {
    if (marker.empty()) return true;
    const auto outcome = MarkerReader(marker, values, true).holds();
    return outcome == MarkerReader(marker, values, false).holds() ? outcome : std::nullopt;
}

}  // namespace fa_doctor
