#pragma once

#include <optional>
#include <string>

#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::transaction {

/// Clears up after a killed install, and says in a sentence what it did; nothing where there was none.
/// It undoes only what the install provably made. What the user has repaired or come to rely on since stays.
std::optional<std::string> recover(const fs::path& journal_folder);

}  // namespace fa_doctor::transaction
