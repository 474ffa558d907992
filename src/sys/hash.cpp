#include "fa_doctor/sys/hash.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::sys {

void Hash::add(const File& file, uint64_t begin, uint64_t end) {
    std::string buffer(std::min(end - begin, uint64_t{256} << 10), '\0');
    while (const size_t got = file.read_at(begin, buffer.data(), std::min<uint64_t>(buffer.size(), end - begin))) {
        throw_if_interrupted();
        add({buffer.data(), got});
        begin += got;
    }
}

std::string Hash::hex() {
    std::string digits;
    for (const char byte : digest()) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return digits;
}

std::string Hash::record_base64() {
    return text::replace_all(text::replace_all(text::before(base64(digest()), "="), "+", "-"), "/", "_");
}

std::string sha256_of_text(std::string_view bytes) {
    Hash hash;
    hash.add(bytes);
    return hash.hex();
}

std::string hash_of_file(const fs::path& path, const std::string& algorithm) {
    const auto file = File::open(path);
    Hash hash(algorithm);
    hash.add(file, 0, file.size());
    return hash.hex();
}

}  // namespace fa_doctor::sys
