#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"

// Which installed packages would work beside another torch.
namespace fa_doctor::plan {

/// The installed packages that link torch or pin it.
Strings tied_to_torch(const Environment& environment, const Catalog& catalog);

/// Whether the installed copy's pins, build label and symbols all suit the torch of `planned`.
bool would_work_beside(const std::string& package, const Environment& environment, const Environment& planned,
                       const Catalog& catalog);

}  // namespace fa_doctor::plan
