#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::transaction {

/// What a file holds, as a wheel's zip directory states it. Unlike RECORD, that is also true of a patched wheel.
struct Fingerprint {
    uint64_t size = 0;
    uint32_t crc = 0;

    bool operator==(const Fingerprint&) const = default;
};

/// Nothing where there is no readable file.
std::optional<Fingerprint> fingerprint_of(const fs::path& path);
Fingerprint fingerprint_of_text(std::string_view text);

/// Absolute paths, each with its fingerprint. There is none where RECORD has the file's hash, or the installer makes
/// it.
using FileContents = std::map<std::string, std::optional<Fingerprint>>;

/// "sha256=...", as RECORD has it; nothing where there is no readable file.
std::optional<std::string> record_hash_of(const fs::path& path);

/// The absolute path that a row of RECORD stands for. `root` is the absolute folder that holds the .dist-info.
std::string path_of_row(const std::string& root, const std::string& row_path);

/// The RECORD of an installed distribution: each absolute path, with its "sha256=..." or an empty text.
std::map<std::string, std::string> read_record(const fs::path& dist_info);

/// The SHA-256 of the RECORD file itself, which tells one install of a version from another.
std::string hash_of_record(const fs::path& dist_info);

/// Writes a file by way of one in `journal_folder`, so that a kill leaves nothing half written beside it.
void replace_file(const fs::path& path, std::string_view contents, const fs::path& journal_folder);

/// The parent of each absolute path.
std::set<std::string> folders_of(const Strings& paths);

/// The files in __pycache__ that were compiled from those of the paths that are Python source.
Strings bytecode_of(Strings paths);

}  // namespace fa_doctor::transaction
