#include "fa_doctor/sys/text_input.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::sys {
namespace {

constexpr size_t block_size = size_t{256} << 10;
constexpr size_t sample_size = 4096;

struct OtherFormat {
    std::string_view opening;
    const char* name;
    const char* advice;
};

constexpr OtherFormat other_formats[] = {
    {.opening = "PK\x03\x04", .name = "a zip archive", .advice = "pipe it through `unzip -p`"},
    {.opening = "\xFD\x37zXZ", .name = "compressed with xz", .advice = "pipe it through `xz -dc`"},
    {.opening = "\x28\xB5\x2F\xFD", .name = "compressed with zstd", .advice = "pipe it through `zstd -dc`"},
    {.opening = "BZh", .name = "compressed with bzip2", .advice = "pipe it through `bzip2 -dc`"},
    {.opening = "\x04\x22\x4D\x18", .name = "compressed with lz4", .advice = "pipe it through `lz4 -dc`"},
    {.opening = "\x1F\x8B", .name = "gzipped twice", .advice = "pipe it through `gzip -dc`"},
    {.opening = "7z\xBC\xAF", .name = "a 7z archive", .advice = "unpack it first"},
    {.opening = "LPKSHHRH", .name = "a binary systemd journal", .advice = "print it with `journalctl --file`"},
    {.opening = "\177ELF", .name = "a library, program or core dump", .advice = "`inspect` reads libraries"},
    {.opening = "\x89PNG", .name = "a picture", .advice = "give the text itself"},
    {.opening = "\xFF\xD8\xFF", .name = "a picture", .advice = "give the text itself"},
    {.opening = "%PDF-", .name = "a PDF file", .advice = "give the text itself"},
};

gzFile open_with_zlib(const fs::path& path) {
    gzFile opened = gzdopen(File::open_stream(path).duplicate(), "rb");
    if (opened == nullptr) throw std::bad_alloc();
    return opened;
}

}  // namespace

TextInput::TextInput(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      file_(open_with_zlib(path), gzclose),
      block_(block_size, '\0') {}

void TextInput::examine_start(std::string_view block) {
    for (const auto& format : other_formats) {
        if (!block.starts_with(format.opening)) continue;
        throw input_error(fmt::format("{} is {}, not plain or gzipped text: {}", name_, format.name, format.advice));
    }
    TextDecoder decoder;
    const auto sample = decoder.decode(block.substr(0, sample_size));
    // A tenth of random bytes are control characters that no terminal uses.
    const auto is_odd = [](unsigned char c) { return c < '\a' || (c > '\r' && c < ' ' && c != '\x1B'); };
    binary_ = static_cast<size_t>(std::ranges::count_if(sample, is_odd)) > sample.size() / 20;
}

std::optional<std::string_view> TextInput::read() {
    throw_if_interrupted();
    const int size = gzread(file_.get(), block_.data(), block_size);
    throw_if_interrupted();
    int status = Z_OK;
    const std::string_view reason = text::after(gzerror(file_.get(), &status), ": ");
    if (status == Z_ERRNO) throw input_error(fmt::format("cannot read {}: {}", name_, reason));
    cut_short_ = cut_short_ || status == Z_BUF_ERROR;
    if (status != Z_OK && status != Z_BUF_ERROR) {
        throw input_error(fmt::format("{} is a damaged gzip file: {}", name_, reason));
    }
    if (size <= 0) return std::nullopt;
    const auto block = std::string_view(block_).substr(0, size);
    if (!std::exchange(started_, true)) examine_start(block);
    return block;
}

void TextInput::require_whole_text() const {
    if (cut_short_) throw input_error(name_ + " is a gzip file that was cut short");
    if (binary_) throw input_error(name_ + " holds binary data, not plain or gzipped text");
}

}  // namespace fa_doctor::sys
