#pragma once

#include "fa_doctor/model/history.hpp"
#include "fa_doctor/probe/distributions.hpp"

namespace fa_doctor::transaction {

/// Those that an installer would change: not a base Python's, nor those on PYTHONPATH. Each name comes once.
std::vector<const probe::Distribution*> own_distributions(const std::vector<probe::Distribution>& visible,
                                                          const probe::Interpreter& interpreter);

/// A package whose RECORD has not been touched is taken from `earlier`.
RecordedPackages snapshot_of(const std::vector<const probe::Distribution*>& distributions,
                             const RecordedPackages& earlier);

/// The same for one wheel, whichever tool installed it and wherever. Empty without a RECORD.
std::string hash_of_contents(const probe::Distribution& distribution);

}  // namespace fa_doctor::transaction
