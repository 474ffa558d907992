#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {

/// The headers of a METADATA or PKG-INFO file that matter here.
struct Metadata {
    std::string name;  // normalised
    std::string version;
    Strings requirements;  // every Requires-Dist as it is written, on one line
    std::string requires_python;
    Strings provides_extras;

    static Metadata parse(std::string_view text);

    /// The requirements whose markers hold, with `extras` (comma-separated) switched on. Versions are read leniently.
    std::vector<Requirement> needs(MarkerValues values, std::string_view extras = "") const;

    /// Whether it requires the package under any marker or extra, and the same without those requirements.
    bool names(std::string_view package) const;
    Metadata without(std::string_view package) const;

    /// The versions of one package that it accepts. Local labels are left out, since PyPI's torch has none.
    Specifier range_of(const std::string& package, const MarkerValues& values) const;
};

/// A row of a RECORD file. The hash and the size are left out for files that the installer makes.
struct RecordRow {
    std::string path;
    std::string_view hash;
    std::optional<uint64_t> size;

    static RecordRow parse(std::string_view line);
    /// Scripts, bytecode and some of the metadata are the installer's work, and not the wheel's.
    bool is_payload() const;
};

/// The first column of a RECORD file.
Strings record_paths(std::string_view record);
Strings record_libraries(std::string_view record, bool of_windows);

/// The packages and single-file modules among paths that are relative to site-packages.
Strings top_level_modules(const Strings& paths);

/// Whether a file name is that of a shared object: "x.so" or "libx.so.12", or on Windows "x.pyd" or "x.dll".
bool is_library_name(std::string_view path);
bool is_library_name_of(std::string_view path, bool of_windows);

}  // namespace fa_doctor
