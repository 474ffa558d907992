#pragma once

#include <cstdint>
#include <deque>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/explain/log_catalog.hpp"
#include "fa_doctor/explain/pasted.hpp"
#include "fa_doctor/explain/signature.hpp"

namespace fa_doctor::explain {

/// A message that a signature matched, with its repeats folded in.
struct Hit {
    const Signature* signature = nullptr;
    std::array<std::string, capture_names.size()> captures;
    LineKind line_kind = LineKind::output;
    uint64_t line = 0;  // of the program's own text
    uint64_t last_line = 0;
    uint64_t file_line = 0;  // differs from `line` where the text was kept in JSON strings
    uint64_t offset = 0;
    uint64_t count = 1;
    std::string before;  // the text around its first appearance; a clue keeps only the match
    std::string onward;  // starts with the match

    const std::string& operator[](Capture capture) const { return captures[static_cast<size_t>(capture)]; }

    /// As much of its line as was kept.
    std::string whole_line() const;

    /// The other lines that were kept: those above it and then those below, each nearest first.
    std::vector<std::string_view> lines_around(size_t most_each_way = SIZE_MAX) const;
};

/// In the order of the log.
using Hits = std::vector<Hit>;

/// The hits of one signature.
inline auto hits_of(const Hits& hits, std::string_view id) {
    return std::views::filter(hits, [id](const Hit& hit) { return hit.signature->id == id; });
}

bool was_seen(const Hits& hits, std::string_view id, uint64_t since_line = 0);

/// Runs every signature over a stream of UTF-8. It slides a window rather than splitting lines, so that neither
/// the length of a line nor where the stream is cut makes a difference.
class Scanner {
public:
    explicit Scanner(const LogCatalog& tables);

    /// `text` holds that many line breaks, and starts on that line of the file.
    void feed(std::string_view text, uint64_t line_breaks, uint64_t file_line);
    Hits finish();

    /// Of the whole log, once finished.
    uint64_t lines() const { return line_; }

private:
    struct Tally {
        Hits hits;
        uint64_t last_line = 0;
        uint64_t last_offset = 0;
    };

    /// From `line` on, the text and the file advance line for line.
    struct LineOrigin {
        uint64_t line = 1;
        uint64_t file_line = 1;
    };

    uint64_t file_line_of(uint64_t line) const;
    void scan(bool last);
    void count_lines_to(size_t position);
    void try_pattern(uint32_t index, size_t anchor_end);
    void record(const Signature& signature, const Match& match, uint64_t line);

    const LogCatalog& tables_;
    std::string unread_;
    std::string window_;
    uint64_t window_offset_ = 0;
    size_t scanned_ = 0;
    size_t counted_ = 0;
    uint64_t line_ = 1;
    uint64_t fed_line_ = 1;
    std::deque<LineOrigin> origins_{LineOrigin()};
    uint64_t excused_line_ = 0;
    uint64_t excused_until_ = 0;
    std::vector<Tally> tallies_;  // one for each signature
};

}  // namespace fa_doctor::explain
