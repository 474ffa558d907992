#pragma once

#include <string>
#include <string_view>

namespace fa_doctor {

/// Turns a stream of bytes into UTF-8. A byte-order mark selects UTF-16; anything else is taken as UTF-8.
/// NUL bytes are dropped, which leaves the ASCII of UTF-16 readable where the mark is missing.
class TextDecoder {
public:
    /// The stream may be cut anywhere. The result is valid until the next call.
    std::string_view decode(std::string_view chunk);

private:
    enum class Encoding { undecided, utf8, utf16_little, utf16_big };

    void read_byte_order_mark();
    void decode_utf16();

    Encoding encoding_ = Encoding::undecided;
    std::string undecoded_;
    std::string decoded_;
};

/// A surrogate without its partner becomes U+FFFD.
std::string utf8_from_utf16(std::u16string units);
bool is_utf8(std::string_view bytes);

/// Outside text made safe to show: valid UTF-8, with control and direction characters spelt out as `\u001b`.
std::string printable(std::string_view text);

}  // namespace fa_doctor
