#pragma once

#include "fa_doctor/transaction/changes.hpp"

namespace fa_doctor::transaction {

/// Fills the folder `view` with links, so that it looks as site-packages would after the staged changes.
void write_view(const fs::path& view, const Changes& changes, const probe::Machine& machine, const Target& target);

}  // namespace fa_doctor::transaction
