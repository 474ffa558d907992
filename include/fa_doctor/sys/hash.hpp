#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "fa_doctor/sys/file.hpp"

namespace fa_doctor::sys {

class Hash {
public:
    explicit Hash(const std::string& algorithm = "sha256");
    void add(std::string_view bytes);

    /// Adds the bytes of a file from `begin` up to `end`.
    void add(const File& file, uint64_t begin, uint64_t end);

    /// Each of these finishes the hash.
    std::string hex();
    std::string record_base64();

private:
    std::string digest();
    static std::string base64(std::string_view bytes);

    std::shared_ptr<void> context_;  // the system library's
};

std::string sha256_of_text(std::string_view bytes);
std::string hash_of_file(const fs::path& path, const std::string& algorithm = "sha256");

}  // namespace fa_doctor::sys
