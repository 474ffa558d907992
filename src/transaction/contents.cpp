#include "fa_doctor/transaction/contents.hpp"

#include <zlib.h>

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/sha256.hpp"
#include "fa_doctor/sys/signals.hpp"

namespace fa_doctor::install {

std::optional<Fingerprint> fingerprint_of(const std::string& path) {
    const auto file = sys::File::try_open(path);
    if (!file) return std::nullopt;
    Fingerprint found;
    std::string buffer(std::min(file->size() + 1, uint64_t{256} << 10), '\0');
    while (const size_t got = file->read_at(found.size, buffer.data(), buffer.size())) {
        sys::throw_if_interrupted();
        found.crc = crc32(found.crc, reinterpret_cast<const Bytef*>(buffer.data()), got);
        found.size += got;
    }
    return found;
}

Fingerprint fingerprint_of_text(std::string_view text) {
    const auto crc = crc32(0, reinterpret_cast<const Bytef*>(text.data()), text.size());
    return {.size = text.size(), .crc = static_cast<uint32_t>(crc)};
}

std::map<std::string, std::string> read_record(const std::string& dist_info) {
    const auto record = sys::read_file(dist_info + "/RECORD").value_or("");
    std::map<std::string, std::string> hashes;
    for (const auto line : text::split(record, '\n')) {
        const auto [path, hash, size] = RecordRow::parse(line);
        if (path.empty()) continue;
        hashes[sys::absolute_path(path.starts_with('/') ? path : dist_info + "/../" + path)] =
            hash.starts_with("sha256=") ? hash : "";
    }
    return hashes;
}

std::string hash_of_record(const fs::path& dist_info) {
    return sys::sha256_of_text(sys::read_file(dist_info / "RECORD").value_or(""));
}

void replace_file(const fs::path& path, std::string_view contents, const fs::path& journal_folder) {
    const auto next = journal_folder / "next";
    const auto file = sys::File::create(next);
    file.write_at(0, contents);
    file.sync();
    sys::move(next, path);
}

std::set<std::string> folders_of(const Strings& paths) {
    std::set<std::string> folders;
    for (const auto& path : paths) folders.insert(folders.end(), path.substr(0, std::max<size_t>(path.rfind('/'), 1)));
    return folders;
}

std::string source_of_bytecode(const std::string& path) {
    const auto folder = text::parent_path(path);
    if (text::file_name(folder) != "__pycache__") return "";
    const auto name = text::file_name(path);
    const auto module = text::before(name, text::contains(name, ".cpython-") ? ".cpython-" : ".");
    return text::parent_path(folder) + "/" + std::string(module) + ".py";
}

}  // namespace fa_doctor::install
