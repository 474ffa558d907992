#include "fa_doctor/explain/scanner.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t block_size = 64 * 1024;
constexpr size_t context_before = 3072;
constexpr size_t context_after = 2048;
constexpr size_t margin = 4096;       // more than a context plus what a pattern reads
constexpr size_t longest_lead = 400;  // how far back on its line a word can change the meaning of a message
constexpr size_t most_variants = 16;  // of one signature's captures

std::string_view stretch_before(std::string_view text, size_t end, size_t size) {
    return text.substr(end - std::min(end, size), std::min(end, size));
}

}  // namespace

std::string Hit::whole_line() const { return std::string(since_line_break(before)).append(up_to_line_break(onward)); }

std::vector<std::string_view> Hit::lines_around(size_t most_each_way) const {
    const auto above = text::split(before, '\n');
    const auto below = text::split(onward, '\n');
    std::vector<std::string_view> lines;
    for (size_t step = 1; step < above.size() && step <= most_each_way; ++step) {
        lines.push_back(above[above.size() - 1 - step]);
    }
    for (size_t step = 1; step < below.size() && step <= most_each_way; ++step) lines.push_back(below[step]);
    return lines;
}

bool was_seen(const Hits& hits, std::string_view id, uint64_t since_line) {
    return std::ranges::any_of(hits_of(hits, id), [&](const Hit& hit) { return hit.last_line >= since_line; });
}

Scanner::Scanner(const LogCatalog& tables) : tables_(tables), tallies_(tables.signatures.size()) {}

void Scanner::feed(std::string_view text, uint64_t line_breaks, uint64_t file_line) {
    if (auto& last = origins_.back(); file_line + last.line != last.file_line + fed_line_) {
        if (last.line == fed_line_) origins_.pop_back();
        origins_.push_back({.line = fed_line_, .file_line = file_line});
    }
    fed_line_ += line_breaks;
    while (!text.empty()) {
        const auto piece = text.substr(0, block_size - unread_.size());
        unread_ += piece;
        text.remove_prefix(piece.size());
        if (unread_.size() == block_size) scan(false);
    }
}

uint64_t Scanner::file_line_of(uint64_t line) const {
    const auto later = std::ranges::upper_bound(origins_.begin() + 1, origins_.end(), line, {}, &LineOrigin::line);
    const auto& origin = *std::prev(later);
    return origin.file_line + line - origin.line;
}

void Scanner::scan(bool last) {
    const size_t kept = window_.size();
    unread_.erase(0, unread_.size() - append_undecorated(window_, unread_, last).size());
    tables_.translator.translate(window_, std::min(kept, window_.size()));
    scanned_ = std::min(scanned_, window_.size());
    counted_ = std::min(counted_, window_.size());
    const size_t end = last ? window_.size() : window_.size() - std::min(window_.size(), margin);
    if (end > scanned_) {
        for (const auto& found : tables_.anchors.find(std::string_view(window_).substr(0, end), scanned_)) {
            try_pattern(found.literal, found.end);
        }
        scanned_ = end;
    }
    count_lines_to(scanned_);
    while (origins_.size() > 1 && origins_[1].line + margin < line_) origins_.pop_front();
    const size_t spent = scanned_ - std::min(scanned_, margin);
    window_.erase(0, spent);
    window_offset_ += spent;
    counted_ = scanned_ -= spent;
}

void Scanner::count_lines_to(size_t position) {
    const auto text = std::string_view(window_).substr(0, position);
    for (size_t at = text.find('\n', counted_); at != text.npos; at = text.find('\n', at + 1)) ++line_;
    counted_ = position;
}

void Scanner::try_pattern(uint32_t index, size_t anchor_end) {
    const auto [pattern, signature_index] = tables_.patterns[index];
    auto& tally = tallies_[signature_index];
    // One line counts once, however many of a signature's patterns it holds.
    const uint64_t offset = window_offset_ + anchor_end;
    if (offset - tally.last_offset < longest_lead) {
        count_lines_to(anchor_end);
        if (tally.last_line == line_) return;
    }
    const auto match = pattern->match(window_, anchor_end);
    if (!match) return;
    count_lines_to(anchor_end);

    const auto& signature = tables_.signatures[signature_index];
    if (signature.role == Role::harmless) {
        excused_line_ = line_;
        excused_until_ = offset + longest_lead;
        return;
    }
    if (signature.role != Role::clue && excused_line_ == line_ && offset < excused_until_) return;
    const auto anchor = std::string_view(window_).substr(match->start, anchor_end - match->start);
    tally.last_line = line_;
    tally.last_offset = offset;
    record(signature, *match, line_ - std::count(anchor.begin(), anchor.end(), '\n'));
}

void Scanner::record(const Signature& signature, const Match& match, uint64_t line) {
    auto& tally = tallies_[&signature - tables_.signatures.data()];
    const auto line_kind = signature.role == Role::clue
                               ? LineKind::output
                               : line_kind_after(since_line_break(stretch_before(window_, match.start, longest_lead)));
    if (line_kind >= LineKind::statement) tally.last_line = 0;  // the real message may follow on this line
    if (line_kind == LineKind::listing) return;
    for (auto& hit : tally.hits) {
        if (hit.line_kind == line_kind && std::ranges::equal(hit.captures, match.captures)) {
            ++hit.count;
            hit.last_line = line;
            return;
        }
    }
    if (tally.hits.size() == most_variants) {
        // The earliest are kept as likely causes, and the latest in case those all prove harmless.
        tally.hits.pop_back();
    }
    Hit hit{.signature = &signature,
            .line_kind = line_kind,
            .line = line,
            .last_line = line,
            .file_line = file_line_of(line),
            .offset = window_offset_ + match.start};
    std::copy(match.captures.begin(), match.captures.end(), hit.captures.begin());
    if (signature.role != Role::clue) hit.before = stretch_before(window_, match.start, context_before);
    hit.onward = window_.substr(match.start, signature.role == Role::clue ? match.end - match.start : context_after);
    tally.hits.push_back(std::move(hit));
}

Hits Scanner::finish() {
    scan(true);
    if (window_.empty() || window_.back() == '\n') --line_;
    Hits hits;
    for (auto& tally : tallies_) append(hits, std::move(tally.hits));
    std::stable_sort(hits.begin(), hits.end(),
                     [](const Hit& left, const Hit& right) { return left.offset < right.offset; });
    return hits;
}

}  // namespace fa_doctor::explain
