#include "fa_doctor/sys/hash.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>

#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::sys {

Hash::Hash(const std::string& algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_get_digestbyname(algorithm.c_str()), nullptr) != 1) {
        throw Error(Exit::failed, "hash", "OpenSSL offers no " + algorithm + "; check OPENSSL_CONF");
    }
}

void Hash::add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

void Hash::add(const File& file, uint64_t begin, uint64_t end) {
    std::string buffer(std::min(end - begin, uint64_t{256} << 10), '\0');
    while (const size_t got = file.read_at(begin, buffer.data(), std::min<uint64_t>(buffer.size(), end - begin))) {
        throw_if_interrupted();
        add({buffer.data(), got});
        begin += got;
    }
}

std::string Hash::digest() {
    std::string bytes(static_cast<size_t>(EVP_MD_CTX_size(context_.get())), '\0');
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(bytes.data()), nullptr);
    return bytes;
}

std::string Hash::hex() {
    std::string digits;
    for (const char byte : digest()) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return digits;
}

std::string Hash::record_base64() {
    const auto bytes = digest();
    std::array<unsigned char, 45> encoded{};
    EVP_EncodeBlock(encoded.data(), reinterpret_cast<const unsigned char*>(bytes.data()), 32);
    const std::string_view unpadded(reinterpret_cast<const char*>(encoded.data()), 43);
    return text::replace_all(text::replace_all(unpadded, "+", "-"), "/", "_");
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
