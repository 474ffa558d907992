#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/pep/pylock.hpp"

namespace fa_doctor::transaction {

/// A warning where the environment belongs to a uv or Poetry project whose lock file differs from what the steps leave.
/// Only the `asked_for` packages are named, since locking again settles their needs.
Findings check_project(const Resolution& changes, const Steps& steps, const Strings& asked_for,
                       const Environment& after, const Catalog& catalog);

}  // namespace fa_doctor::transaction
