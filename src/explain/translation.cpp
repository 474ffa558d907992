#include "fa_doctor/explain/translation.hpp"

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <cstring>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::explain {
namespace {

constexpr size_t key_size = 2;

size_t key_at(const char* bytes) { return static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]); }

/// Skips whole words of ASCII, which is nearly all of a log.
size_t past_ascii(std::string_view text, size_t at) {
    for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
        std::memcpy(&word, text.data() + at, sizeof word);
        if ((word & 0x8080808080808080) != 0) break;
    }
    return at;
}

}  // namespace

Translator::Translator(const catalog::DataFiles& files) {
    for (const auto& row : files.table("signatures/translations.tsv")) {
        phrases_.emplace_back(row["phrase"], row["english"]);
        openings_.set(key_at(&row["phrase"].front()));
        longest_ = std::max(longest_, row["phrase"].size());
    }
}

void Translator::translate(std::string& text, size_t from) const {
    const std::string_view source = text;
    const size_t start = from - std::min(from, longest_);
    std::string english;
    size_t copied = start;
    for (size_t at = start; (at = past_ascii(source, at)) + key_size <= source.size(); ++at) {
        if (!openings_[key_at(&source[at])]) continue;
        const auto found = std::find_if(phrases_.begin(), phrases_.end(),
                                        [&](const auto& each) { return source.substr(at).starts_with(each.first); });
        if (found == phrases_.end()) continue;
        english.append(source.substr(copied, at - copied)).append(found->second);
        copied = at + found->first.size();
        at = copied - 1;
    }
    if (copied != start) text.replace(start, copied - start, english);
}

}  // namespace fa_doctor::explain
