#include "fa_doctor/sys/certificates.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"
#include "native.hpp"

namespace fa_doctor::sys {
namespace {

std::string encoded(std::string_view bytes, DWORD format) {
    std::string result(bytes.size() * 2 + 100, '\0');
    auto size = static_cast<DWORD>(result.size());
    const bool is_done = CryptBinaryToStringA(reinterpret_cast<const BYTE*>(&bytes.front()), bytes.size(), format,
                                              result.data(), &size) != 0;
    return result.substr(0, is_done ? size : 0);
}

std::string as_pem(std::string_view certificate) {
    return encoded(certificate, CRYPT_STRING_BASE64HEADER | CRYPT_STRING_NOCR);
}

}  // namespace

Hash::Hash(const std::string& algorithm) {
    auto name = to_utf16(algorithm);
    BCRYPT_ALG_HANDLE provider = nullptr;
    BCRYPT_HASH_HANDLE hash = nullptr;
    if (BCryptOpenAlgorithmProvider(&provider, CharUpperW(name.data()), nullptr, 0) != 0 ||
        BCryptCreateHash(provider, &hash, nullptr, 0, nullptr, 0, 0) != 0)
        throw Error(Exit::failed, "hash", "Windows offers no " + algorithm);
    context_.reset(hash,
                   [provider](void* made) { BCryptDestroyHash(made), BCryptCloseAlgorithmProvider(provider, 0); });
}

void Hash::add(std::string_view bytes) {
    if (!bytes.empty())
        BCryptHashData(context_.get(), reinterpret_cast<PUCHAR>(const_cast<char*>(&bytes.front())), bytes.size(), 0);
}

std::string Hash::digest() {
    DWORD size = 0;
    ULONG ignored = 0;
    BCryptGetProperty(context_.get(), BCRYPT_HASH_LENGTH, reinterpret_cast<PUCHAR>(&size), sizeof size, &ignored, 0);
    std::string bytes(size, '\0');
    BCryptFinishHash(context_.get(), reinterpret_cast<PUCHAR>(bytes.data()), size, 0);
    return bytes;
}

std::string Hash::base64(std::string_view bytes) { return encoded(bytes, CRYPT_STRING_BASE64 | CRYPT_STRING_NOCRLF); }

std::string certificates_in_pem(std::string_view pem) {
    std::string certificates;
    while (!(pem = text::after(pem, "-----BEGIN CERTIFICATE-----")).empty()) {
        const std::string body(text::before(pem, "-----"));
        std::string bytes(body.size(), '\0');
        auto size = static_cast<DWORD>(bytes.size());
        if (CryptStringToBinaryA(body.c_str(), 0, CRYPT_STRING_BASE64, reinterpret_cast<BYTE*>(bytes.data()), &size,
                                 nullptr, nullptr) != 0 &&
            size > 0)
            certificates += as_pem(bytes.substr(0, size));
    }
    return certificates;
}

std::string stored_certificates() {
    std::string certificates;
    HCERTSTORE store = CertOpenSystemStoreW(0, L"ROOT");
    if (store == nullptr) return "";
    for (PCCERT_CONTEXT each = nullptr; (each = CertEnumCertificatesInStore(store, each)) != nullptr;)
        certificates += as_pem({reinterpret_cast<const char*>(each->pbCertEncoded), each->cbCertEncoded});
    CertCloseStore(store, 0);
    return certificates;
}

}  // namespace fa_doctor::sys
