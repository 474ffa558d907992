#pragma once

#include <string>

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/probe/distributions.hpp"

// PEP 610's direct_url.json, which `pip freeze` reads.
namespace fa_doctor::install {

struct Origin {
    std::string url;  // empty for a package from an index
    std::string sha256;
};

/// Without the login, query and fragment, any of which may hold a secret.
std::string public_address(const std::string& url);

Origin read_origin(const std::string& dist_info);

/// Whether the installed copy is recorded as coming from this very wheel.
bool is_installed_from(const probe::Distribution& installed, const Wheel& wheel);

/// Whether the installer was given this distribution's wheel from inside a journal, which only we do.
bool came_from_journal(const std::string& dist_info);

/// Whether RECORD lists INSTALLER. pip and uv add that row last of all, and wheels do not have it.
bool lists_installer(const std::string& dist_info);

/// Replaces the path in the journal with the real origin, lists INSTALLER, and keeps RECORD true.
/// New files are prepared in `journal_folder`. It can be repeated after a kill.
void write_origin(const std::string& dist_info, const Origin& origin, const std::string& journal_folder);

}  // namespace fa_doctor::install
