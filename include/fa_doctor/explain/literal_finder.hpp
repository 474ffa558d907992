#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {

/// Finds many literals in one pass (Aho-Corasick), blind to case and to noise bytes.
class LiteralFinder {
public:
    struct Found {
        uint32_t literal = 0;
        size_t end = 0;

        bool operator==(const Found&) const = default;
    };

    /// A literal that noise stretches over more bytes than this may be missed.
    static constexpr size_t longest_span = 640;

    /// The literals are in lower case and free of noise.
    explicit LiteralFinder(const Strings& literals);

    /// The literals whose last byte lies at `from` or later, in order.
    std::vector<Found> find(std::string_view text, size_t from = 0) const;

private:
    using State = uint32_t;

    static constexpr State ends_literal = 1U << 15;
    static constexpr size_t classes = 64;  // printable ASCII without capitals and noise, plus one for noise

    struct alignas(64) Row {
        std::array<uint16_t, classes> next{};
    };

    void add_paths(const Strings& literals);
    void link_failures();
    State step(State state, char c) const { return rows_[state].next[class_of_[static_cast<unsigned char>(c)]]; }
    State note_endings(State state, size_t end, std::vector<Found>& found) const;

    std::array<uint8_t, 256> class_of_{};
    std::vector<Row> rows_;  // one for each state
    std::vector<std::vector<uint32_t>> endings_;
};

}  // namespace fa_doctor::explain
