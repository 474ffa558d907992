#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/probe/distributions.hpp"

namespace fa_doctor::probe {

/// Records in `environment` that conda owns the distribution, or that it came from somewhere else than an index.
void note_source(const Distribution& distribution, Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::probe
