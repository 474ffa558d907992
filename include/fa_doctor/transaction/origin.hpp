#pragma once

#include <string>

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/probe/distributions.hpp"
#include "fa_doctor/sys/path.hpp"

// PEP 610's direct_url.json, which `pip freeze` reads.
namespace fa_doctor::transaction {

/// With neither a URL nor `from_index`, what the installer recorded stays, without its login and query.
struct Origin {
    std::string url;
    std::string sha256;       // of the archive at `url`; may be empty
    bool from_index = false;  // there is to be no direct_url.json at all
};

Origin read_origin(const fs::path& dist_info);

/// "git+ADDRESS@COMMIT", without secrets. Empty for a package that came from no repository.
std::string read_repository(const fs::path& dist_info);

/// Whether the installed copy is recorded as coming from this very wheel.
bool is_installed_from(const probe::Distribution& installed, const Wheel& wheel);

/// Whether the installer was given this distribution's wheel from inside a journal, which only we do.
bool came_from_journal(const fs::path& dist_info);

/// Whether RECORD lists INSTALLER. pip and uv add that row last of all, and wheels do not have it.
bool lists_installer(const fs::path& dist_info);

/// Sets direct_url.json, lists INSTALLER, and keeps RECORD true. An installer's own record of a path inside the journal
/// is removed. New files are prepared in `journal_folder`. It can be repeated after a kill.
void write_origin(const fs::path& dist_info, const Origin& origin, const fs::path& journal_folder);

}  // namespace fa_doctor::transaction
