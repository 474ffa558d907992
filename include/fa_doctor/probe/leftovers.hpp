#pragma once

#include "fa_doctor/probe/distributions.hpp"

namespace fa_doctor::probe {

/// What an interrupted pip or uv left in the `sites`. pip renames a package's folders to ~ame before it deletes them.
std::vector<Leftover> find_leftovers(const Strings& sites, const std::vector<Distribution>& distributions);

}  // namespace fa_doctor::probe
