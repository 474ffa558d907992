#include "fa_doctor/explain/literal_finder.hpp"

#include <stdexcept>

#include "fa_doctor/explain/pasted.hpp"

namespace fa_doctor::explain {

LiteralFinder::LiteralFinder(const Strings& literals) {
    uint8_t used = 0;
    const auto add_class = [&](char c) {
        auto& folded = class_of_[static_cast<unsigned char>(fold_case(c))];
        if (folded == 0 && !is_noise(c)) folded = ++used;
        class_of_[static_cast<unsigned char>(c)] = folded;
    };
    // The commonest bytes come first, so that they share a cache line of each row.
    for (const char c : std::string_view("abcdefghijklmnopqrstuvwxyz/-._:")) add_class(c);
    for (char c = '!'; c <= '~'; ++c) add_class(c);
    add_paths(literals);
    link_failures();
}

void LiteralFinder::add_paths(const Strings& literals) {
    size_t most_states = 1;
    size_t longest = 0;
    for (const auto& literal : literals) {
        most_states += literal.size();
        longest = std::max(longest, literal.size());
    }
    rows_.reserve(most_states);
    rows_.emplace_back();
    // One depth at a time, so that the shallow states, where most steps are taken, share a few pages.
    std::vector<State> reached(literals.size());
    for (size_t depth = 0; depth < longest; ++depth) {
        for (size_t index = 0; index < literals.size(); ++index) {
            if (depth >= literals[index].size()) continue;
            const auto kind = class_of_[static_cast<unsigned char>(literals[index][depth])];
            if (rows_[reached[index]].next[kind] == 0) {
                if (rows_.size() == ends_literal) throw std::logic_error("the signatures have too many anchors");
                rows_[reached[index]].next[kind] = static_cast<uint16_t>(rows_.size());
                rows_.emplace_back();
            }
            reached[index] = rows_[reached[index]].next[kind];
        }
    }
    endings_.resize(rows_.size());
    for (uint32_t index = 0; index < literals.size(); ++index) endings_[reached[index]].push_back(index);
}

void LiteralFinder::link_failures() {
    std::vector<std::pair<State, State>> queue{{0, 0}};  // a state and its longest proper suffix
    for (size_t done = 0; done < queue.size(); ++done) {
        const auto [state, suffix] = queue[done];
        auto& next = rows_[state].next;
        next[0] = static_cast<uint16_t>(state);  // noise changes nothing, and ends no literal a second time
        for (size_t kind = 1; kind < classes; ++kind) {
            const uint16_t fallback = state == 0 ? 0 : rows_[suffix].next[kind];
            auto& target = next[kind];
            if (target == 0) {
                target = fallback;
                continue;
            }
            queue.emplace_back(target, fallback & ~ends_literal);
            auto& endings = endings_[target];
            append(endings, endings_[fallback & ~ends_literal]);
            if (!endings.empty()) target |= ends_literal;
        }
    }
}

LiteralFinder::State LiteralFinder::note_endings(State state, size_t end, std::vector<Found>& found) const {
    state &= ~ends_literal;
    for (const uint32_t literal : endings_[state]) found.push_back({literal, end});
    return state;
}

std::vector<LiteralFinder::Found> LiteralFinder::find(std::string_view text, size_t from) const {
    // Each step waits for the load before it, so several stretches of the text are walked side by side.
    constexpr size_t lanes = 6;
    const size_t share = (text.size() - from) / lanes;
    std::array<std::vector<Found>, lanes> found;
    std::array<State, lanes> states{};
    // Each starts early enough to see a literal that reaches into its stretch.
    for (size_t back = longest_span; back > 0; --back) {
#pragma GCC unroll 6
        for (size_t lane = 0; lane < lanes; ++lane) {
            if (const size_t start = from + lane * share; back <= start)
                states[lane] = step(states[lane], text[start - back]) & ~ends_literal;
        }
    }
    const auto advance = [&](size_t lane, size_t at) {
        states[lane] = step(states[lane], text[at]);
        if ((states[lane] & ends_literal) != 0) [[unlikely]]
            states[lane] = note_endings(states[lane], at + 1, found[lane]);
    };
    for (size_t at = from; at < from + share; ++at) {
#pragma GCC unroll 6
        for (size_t lane = 0; lane < lanes; ++lane) advance(lane, at + lane * share);
    }
    for (size_t at = from + lanes * share; at < text.size(); ++at) advance(lanes - 1, at);
    for (size_t lane = 1; lane < lanes; ++lane) append(found[0], std::move(found[lane]));
    return std::move(found[0]);
}

}  // namespace fa_doctor::explain
