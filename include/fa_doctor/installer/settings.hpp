#pragma once

#include <map>

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

namespace fa_doctor::installer {

// The user's settings for pip or uv. Only those that say where packages may come from are kept, and none that says
// where they go or that overrides a requirement.

struct UserSettings {
    bool are_uvs = false;
    index::InstallerIndexes indexes;
    RequirementList constraints;             // as the files that hold them, or from uv's own files
    std::map<std::string, std::string> pip;  // by pip's names for them
    std::string uv_config;                   // TOML; it may hold logins
};

/// One of a list of pip's, which are separated by blanks.
Strings pip_list(const UserSettings& settings, const std::string& name);
bool is_true(std::string_view setting);

/// Throws an InstallerError where pip cannot read its own files.
UserSettings read_pip_settings(const Python& python, const Catalog& catalog);

/// Asks that uv which files it reads, and which indexes they come to. `python` may be empty.
UserSettings read_uv_settings(const std::string& uv, const std::string& python, bool keeps_proxies);

/// The UV_* variables that are set and must not reach uv.
Strings unwanted_uv_variables(bool uses_uvs_settings);

}  // namespace fa_doctor::installer
