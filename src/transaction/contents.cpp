#include "fa_doctor/transaction/contents.hpp"

#include <zlib.h>

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/signals.hpp"

namespace fa_doctor::transaction {
namespace {

/// The source file of "__pycache__/x.cpython-312.pyc"; empty for a path outside such a folder.
std::string source_of_bytecode(const std::string& path) {
    constexpr std::string_view folder = "/__pycache__/";
    const size_t at = path.rfind(folder);
    if (at == path.npos || path.find('/', at + folder.size()) != path.npos) return "";
    const auto name = std::string_view(path).substr(at + folder.size());
    return path.substr(0, at + 1).append(text::before(name, text::contains(name, ".cpython-") ? ".cpython-" : ".")) +
           ".py";
}

}  // namespace

std::optional<Fingerprint> fingerprint_of(const fs::path& path) {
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

std::optional<std::string> record_hash_of(const fs::path& path) {
    const auto file = sys::File::try_open(path);
    if (!file) return std::nullopt;
    sys::Hash hash;
    hash.add(*file, 0, file->size());
    return "sha256=" + hash.record_base64();
}

std::string path_of_row(const std::string& root, const std::string& row_path) {
    // torch has 12,000 rows, and nearly all are in normal form already.
    const bool is_normal = !text::is_absolute(row_path) && !text::contains(row_path, "\\") &&
                           !row_path.ends_with('/') && !row_path.ends_with('.') && !text::contains(row_path, "./") &&
                           !text::contains(row_path, "//");
    return is_normal ? root + '/' + row_path : sys::absolute_path(fs::path(root) / row_path);
}

std::map<std::string, std::string> read_record(const fs::path& dist_info) {
    const auto root = sys::absolute_path(dist_info.parent_path());
    const auto record = sys::read_file(dist_info / "RECORD").value_or("");
    std::map<std::string, std::string> hashes;
    for (const auto line : text::split(record, '\n')) {
        const auto [path, hash, size] = RecordRow::parse(line);
        if (!path.empty()) hashes[path_of_row(root, path)] = hash.starts_with("sha256=") ? hash : "";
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

Strings bytecode_of(Strings paths) {
    std::erase_if(paths, [](const std::string& path) { return !path.ends_with(".py"); });
    const std::set<std::string> sources(paths.begin(), paths.end());
    Strings compiled;
    for (const fs::path folder : folders_of(paths)) {
        for (const auto& file : sys::files_below(folder / "__pycache__")) {
            if (sources.contains(source_of_bytecode(file))) compiled.push_back(file);
        }
    }
    return compiled;
}

}  // namespace fa_doctor::transaction
