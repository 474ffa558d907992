#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/wheel.hpp"

namespace fa_doctor::requirements {

/// The wheel at a path or a URL, with the hash of its fragment or of a SHA256SUMS beside it.
Wheel named_wheel(const std::string& argument, const Catalog& catalog);

}  // namespace fa_doctor::requirements
