#pragma once

#include "fa_doctor/transaction/journal_plan.hpp"

namespace fa_doctor::transaction {

/// The pairs of a kind and a value in a journal's plan file.
using JournalEntries = std::vector<std::pair<std::string, std::string>>;

/// The plan that a journal of format 1 in `folder` stands for; nothing where it is damaged.
std::optional<JournalPlan> convert_journal_v1(const JournalEntries& entries, const fs::path& folder);

}  // namespace fa_doctor::transaction
