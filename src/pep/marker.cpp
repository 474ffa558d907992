#include <utility>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {
namespace {

constexpr int deepest_nesting = 32;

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
        const auto name = text::take_while(rest_, text::is_word);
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
        const auto version = Version::parse(left);
        const auto specifier = Specifier::parse(sign + right);
        if (sign.empty()) readable_ = false;
        if (version && specifier) return specifier->contains(*version);
        return sign == "!=" ? left != right : sign.ends_with('=') && left == right;
    }

    std::string_view rest_;
    const MarkerValues& values_;
    std::optional<bool> unknown_holds_;
    bool met_unknown_ = false;
    bool met_extra_ = false;
    bool readable_ = true;
};

}  // namespace

bool marker_holds(std::string_view marker, const MarkerValues& values) {
    return marker.empty() || MarkerReader(marker, values).holds() == true;
}

std::optional<bool> decide_marker(std::string_view marker, const MarkerValues& values) {
    if (marker.empty()) return true;
    const auto outcome = MarkerReader(marker, values, true).holds();
    return outcome == MarkerReader(marker, values, false).holds() ? outcome : std::nullopt;
}

}  // namespace fa_doctor
