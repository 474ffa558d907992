#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/util/text.hpp"

// `setup.py develop` leaves two things in site-packages: NAME.egg-link, and a line in easy-install.pth.
// Both name the checkout, which holds the .egg-info.
namespace fa_doctor::transaction {

Strings egg_links_of(const std::string& package, const Strings& sites);

/// The checkout that an .egg-link with these contents names, without links.
std::string checkout_of(const fs::path& egg_link, std::string_view contents);

inline fs::path path_file_beside(const fs::path& egg_link) { return egg_link.parent_path() / "easy-install.pth"; }

/// The contents of `path_file` without the lines that name the checkout.
std::string without_checkout(const fs::path& path_file, std::string_view contents, const std::string& checkout);

}  // namespace fa_doctor::transaction
