#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fa_doctor::explain {

inline constexpr std::array<std::string_view, 7> capture_names{"name",   "module",  "need", "found",
                                                               "wanted", "version", "text"};
enum class Capture { name, module, need, found, wanted, version, text };

struct Match {
    size_t start = 0;
    size_t end = 0;
    std::array<std::string_view, capture_names.size()> captures;
};

/// One `match` line of a signature; docs/contributing/signatures.md gives the syntax. Matching reads a bounded stretch
/// of text.
class Pattern {
public:
    /// For built-in data; throws on bad syntax.
    explicit Pattern(std::string_view source);

    /// The start of the first literal, as LiteralFinder takes it.
    const std::string& anchor() const { return anchor_; }

    /// Tries the rest of the pattern around an anchor that was found to end at `anchor_end`.
    std::optional<Match> match(std::string_view text, size_t anchor_end) const;

private:
    struct Step {
        enum class Kind { literal, gap, capture, line_end };

        Kind kind = Kind::literal;
        std::string literal;
        Capture capture = Capture::name;
    };

    /// The end of the name that `step` captured, past a line break that fell inside it.
    size_t end_of_name(std::string_view text, size_t start, size_t end, size_t step) const;
    bool match_forward(std::string_view text, size_t at, size_t step, Match& match) const;
    bool match_backward(std::string_view text, size_t anchor_end, Match& match) const;

    bool at_line_start_ = false;
    std::optional<Capture> leading_;
    std::string anchor_;
    std::vector<Step> steps_;
};

}  // namespace fa_doctor::explain
