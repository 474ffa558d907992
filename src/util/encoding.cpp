#include "fa_doctor/util/encoding.hpp"

#include <fmt/core.h>
#include <utf8.h>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor {
namespace {

constexpr char16_t replacement_character = 0xFFFD;

bool is_high_surrogate(char16_t unit) { return unit >= 0xD800 && unit < 0xDC00; }
bool is_low_surrogate(char16_t unit) { return unit >= 0xDC00 && unit < 0xE000; }

bool steers_terminal(uint32_t point) {
    return point < 0x20 || (point >= 0x7F && point <= 0x9F) || (point >= 0x202A && point <= 0x202E) ||
           (point >= 0x2066 && point <= 0x2069);
}

}  // namespace

void TextDecoder::read_byte_order_mark() {
    for (const auto& [mark, encoding] : {std::pair<std::string_view, Encoding>{"\xEF\xBB\xBF", Encoding::utf8},
                                         {"\xFF\xFE", Encoding::utf16_little},
                                         {"\xFE\xFF", Encoding::utf16_big}}) {
        if (undecoded_.starts_with(mark)) {
            undecoded_.erase(0, mark.size());
            encoding_ = encoding;
            return;
        }
        if (mark.starts_with(undecoded_)) return;  // the next chunk will tell
    }
    encoding_ = Encoding::utf8;
}

void TextDecoder::decode_utf16() {
    const size_t high = encoding_ == Encoding::utf16_big ? 0 : 1;
    std::u16string units;
    for (size_t at = 0; at + 1 < undecoded_.size(); at += 2) {
        units += static_cast<char16_t>(static_cast<uint8_t>(undecoded_[at + high]) << 8 |
                                       static_cast<uint8_t>(undecoded_[at + 1 - high]));
    }
    if (!units.empty() && is_high_surrogate(units.back())) units.pop_back();  // its partner is in the next chunk
    undecoded_.erase(0, 2 * units.size());
    decoded_ = utf8_from_utf16(std::move(units));
}

std::string_view TextDecoder::decode(std::string_view chunk) {
    if (encoding_ == Encoding::utf8 && chunk.find('\0') == chunk.npos) return chunk;
    undecoded_ += chunk;
    if (encoding_ == Encoding::undecided) read_byte_order_mark();
    if (encoding_ == Encoding::undecided) return {};
    if (encoding_ == Encoding::utf8) {
        decoded_ = std::exchange(undecoded_, {});
    } else {
        decode_utf16();
    }
    std::erase(decoded_, '\0');
    return decoded_;
}

std::string utf8_from_utf16(std::u16string units) {
    for (size_t at = 0; at < units.size(); ++at) {
        if (is_high_surrogate(units[at]) && is_low_surrogate(units[at + 1])) {
            ++at;
        } else if (is_high_surrogate(units[at]) || is_low_surrogate(units[at])) {
            units[at] = replacement_character;
        }
    }
    return utf8::utf16to8(units);
}

bool is_utf8(std::string_view bytes) { return utf8::is_valid(bytes.begin(), bytes.end()); }

std::string printable(std::string_view text) {
    std::string valid(text);
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return valid;
    // The blank ends a character that was cut short, on which utfcpp 3 would throw.
    if (!is_utf8(text)) {
        valid = utf8::replace_invalid(valid + ' ');
        if (valid.ends_with(' ')) valid.pop_back();
    }
    std::string result;
    for (auto next = valid.cbegin(); next != valid.cend();) {
        const auto start = next;
        const uint32_t point = utf8::unchecked::next(next);
        if (point == '\t' || point == '\n') {
            result += ' ';
        } else if (steers_terminal(point)) {
            result += fmt::format("\\u{:04x}", point);
        } else {
            result.append(start, next);
        }
    }
    return result;
}

}  // namespace fa_doctor
