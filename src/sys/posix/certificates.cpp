#include "fa_doctor/sys/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <memory>

namespace fa_doctor::sys {

std::string certificates_in_pem(std::string_view pem) {
    using Stream = std::unique_ptr<BIO, int (*)(BIO*)>;
    const Stream in(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
    const Stream out(BIO_new(BIO_s_mem()), BIO_free);
    unsigned char* data = nullptr;
    long size = 0;
    char* label = nullptr;
    while (PEM_bytes_read_bio(&data, &size, &label, PEM_STRING_X509_TRUSTED, in.get(), nullptr, nullptr) == 1) {
        PEM_write_bio(out.get(), label, "", data, size);
        OPENSSL_free(data);
        OPENSSL_free(label);
    }
    ERR_clear_error();  // the end of the file counts as one
    char* written = nullptr;
    const long length = BIO_get_mem_data(out.get(), &written);
    return length > 0 ? std::string(written, length) : "";
}

std::string stored_certificates() { return ""; }

}  // namespace fa_doctor::sys
