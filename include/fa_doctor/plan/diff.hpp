#pragma once

#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/pep/pylock.hpp"
#include "fa_doctor/plan/selection.hpp"

namespace fa_doctor::plan {

/// The plan that puts in the `changes`, which are the packages of a resolution that the environment lacks.
/// torch comes first, then what was asked for, then the dependencies.
Plan plan_of(const Selection& selection, const Resolution& changes, const Environment& environment,
             const Catalog& catalog);

/// The item of the selection that installs the package, or null for a dependency.
const RequestItem* item_of(const Selection& selection, const std::string& package);

/// How to ask pip or uv for exactly this package: `name==version`, `name @ URL`, or an editable's URL.
std::string pin_of(const LockedPackage& package, bool by_url = false);
/// The URL of its best file, with the hash and the subdirectory.
std::string address_of(const LockedPackage& package);

/// NAME==VERSION for each package that the steps left installed.
Strings installed_by(const Steps& steps, const Environment& after);

}  // namespace fa_doctor::plan
