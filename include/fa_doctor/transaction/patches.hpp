#pragma once

#include <string>

#include "fa_doctor/probe/distributions.hpp"
#include "fa_doctor/sys/path.hpp"

// The user's edits to installed files, which replacing the package would lose.
namespace fa_doctor::transaction {

/// Only hashing every file is sure: `cp -p` keeps an old time, and so does a hard link from uv's cache.
enum class Hashing { every_file, newer_files };

/// The absolute paths of the installed files whose SHA-256 is not the one in RECORD, in RECORD's order. It leaves out
/// bytecode, metadata, libraries, files over 4 MB or outside site-packages, and those that another package overwrote.
Strings edited_files(const probe::Distribution& distribution, Hashing hashing = Hashing::every_file);

/// Copies the files, with their paths below `site`, into a new folder LABEL-TIME in the user's state folder, and
/// returns that folder. `label` is "name-version". Throws an Error where any of them cannot be kept.
fs::path keep_patches(const Strings& files, const fs::path& site, const std::string& label);

}  // namespace fa_doctor::transaction
