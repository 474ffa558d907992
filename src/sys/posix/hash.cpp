#include "fa_doctor/sys/hash.hpp"

#include <openssl/evp.h>

#include "fa_doctor/util/error.hpp"

namespace fa_doctor::sys {
namespace {

EVP_MD_CTX* as_context(const std::shared_ptr<void>& context) { return static_cast<EVP_MD_CTX*>(context.get()); }

}  // namespace

Hash::Hash(const std::string& algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    if (!context_ || EVP_DigestInit_ex(as_context(context_), EVP_get_digestbyname(algorithm.c_str()), nullptr) != 1) {
        throw Error(Exit::failed, "hash", "OpenSSL offers no " + algorithm + "; check OPENSSL_CONF");
    }
}

void Hash::add(std::string_view bytes) { EVP_DigestUpdate(as_context(context_), bytes.data(), bytes.size()); }

std::string Hash::digest() {
    std::string bytes(static_cast<size_t>(EVP_MD_CTX_size(as_context(context_))), '\0');
    EVP_DigestFinal_ex(as_context(context_), reinterpret_cast<unsigned char*>(bytes.data()), nullptr);
    return bytes;
}

std::string Hash::base64(std::string_view bytes) {
    std::string encoded(bytes.size() * 2 + 4, '\0');
    encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                   reinterpret_cast<const unsigned char*>(bytes.data()),
                                   static_cast<int>(bytes.size())));
    return encoded;
}

}  // namespace fa_doctor::sys
