#pragma once

#include <optional>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {

/// One file that an installer could take for a package.
struct PackageFile {
    std::string url;  // file:// for a local one
    std::string sha256;
    std::optional<uint64_t> size;

    bool is_wheel() const;
};

struct LockedPackage {
    enum class Source { index, archive, git, folder };

    std::string name;
    std::string version;  // empty for a folder whose version only its build tells
    Source source = Source::index;
    std::vector<PackageFile> files;  // an index may have several; for git, the URL is as pip takes it, with the commit
    std::string subdirectory;
    bool is_editable = false;
    Strings required_by;

    /// The file that an installer would take: the most specific wheel, else the source archive.
    const PackageFile& best_file() const;
};

/// Every package that a request leads to.
struct Resolution {
    std::vector<LockedPackage> packages;

    const LockedPackage* find(const std::string& name) const;
};

/// Reads a pylock.toml (PEP 751) that was made for one machine. Relative paths are taken from `folder`.
Resolution read_pylock(std::string_view text, const std::string& folder);
std::string write_pylock(const Resolution& resolution, const std::string& requires_python);

}  // namespace fa_doctor
