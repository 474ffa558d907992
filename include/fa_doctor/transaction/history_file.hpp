#pragma once

#include "fa_doctor/model/history.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::transaction {

/// Throws where the user has none.
fs::path state_folder();

/// Where an environment's history and its patched files are. One that is made again at the same path gets another.
fs::path history_folder(const probe::Interpreter& interpreter);

/// Nothing where none has been written. Throws for a file that is damaged, or of a later format.
std::optional<History> read_history(const fs::path& folder);
void write_history(const fs::path& folder, const History& history);

}  // namespace fa_doctor::transaction
