#pragma once

#include <string>
#include <utility>
#include <vector>

#include "fa_doctor/util/text.hpp"

// Of the user's uv settings, only those that say where packages may come from. uv has no way to leave out the others.
namespace fa_doctor::install {

/// The package indexes that an installer is set to use.
struct IndexSettings {
    std::string main;  // empty for PyPI
    Strings extra;
    bool none = false;
};

struct UvSettings {
    std::string toml;        // for --config-file; it may hold logins
    std::string cache_toml;  // the same for an install from local files: only where the cache is
    std::vector<std::pair<std::string, std::string>> constraints;  // each requirement, and the file that states it
    IndexSettings indexes;                                         // from its variables too
};

/// Finds and merges the project's, the user's and the system's files as uv does.
/// With `own_proxy`, their proxies are left out, so that ours holds.
UvSettings read_uv_settings(bool own_proxy);

/// The UV_* variables that are set and must not reach uv. An install from local files keeps fewer than a fetch.
Strings unwanted_uv_variables(bool fetching);

}  // namespace fa_doctor::install
