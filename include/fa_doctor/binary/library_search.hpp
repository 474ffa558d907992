#pragma once

#include <map>
#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::binary {

/// The paths that ld.so.cache has for a soname, in its order. A corrupt cache has none.
Strings cached_library_paths(std::string_view cache, std::string_view soname);

/// The places where glibc's loader looks for a library. `Loader` decides their order.
/// Candidates are strings, spelt as the loader spells them, since they are map keys and appear in reports.
class LibrarySearch {
public:
    LibrarySearch(std::string cpu, const fs::path& cache_file);

    /// The candidates in a colon-separated list of folders, with $ORIGIN, $LIB and $PLATFORM filled in.
    Strings in_folders(std::string_view folders, const std::string& origin, std::string_view soname);

    /// The candidates of ld.so.cache, then of the default folders.
    Strings in_system(std::string_view soname);
    std::string expand(std::string_view path, const std::string& origin) const;

private:
    /// The folder's hwcaps subfolders that this CPU can use, then the folder.
    const Strings& variants_of(const std::string& folder);

    std::string cpu_;
    std::string cache_;
    bool multiarch_;
    std::map<std::string, Strings> variants_;
};

}  // namespace fa_doctor::binary
