#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/plan/request.hpp"

// Who chooses a package's wheel: fa-doctor or the installer.
namespace fa_doctor::plan {

/// Whether fa-doctor chooses the wheel of such a package, and never the installer.
bool is_served(const std::string& package, const Catalog& catalog);
/// The same, or torch.
bool is_selected_by_us(const std::string& package, const Catalog& catalog);
/// Whether fa-doctor chooses its wheel where one fits, and otherwise leaves it to the installer.
bool has_fallback(const std::string& package, const Catalog& catalog);

/// The request's packages that are torch, or whose wheels fa-doctor chooses.
Strings tied_packages(const Request& request, const Catalog& catalog);

}  // namespace fa_doctor::plan
