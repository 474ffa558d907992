#pragma once

#include "fa_doctor/pep/pylock.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::resolve {

/// Keeps each package to the files that have a listed hash, if any has. Throws where the request asks for a hash of
/// every package and one has none. The hashes themselves are checked as the files arrive.
void apply_hashes(Resolution& changes, const plan::Request& request);

}  // namespace fa_doctor::resolve
