#pragma once

#include "fa_doctor/knowledge/knowledge.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/plan.hpp"

namespace fa_doctor::install {

/// A warning where the environment belongs to a uv or Poetry project whose lock file differs from what the steps leave.
/// Only the `wished` packages are named, since locking again settles their needs.
Findings check_project(const Steps& steps, const Strings& wished, const Environment& after, const Knowledge& knowledge);

/// The same, before one wheel is installed.
Findings check_project(const Wheel& wheel, Environment environment, const Knowledge& knowledge);

}  // namespace fa_doctor::install
