#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/history.hpp"

namespace fa_doctor::diagnose {

/// Whether there is an error in what is installed. That no wheel fits is none.
bool is_broken(const Findings& findings);

/// A note on what has changed since the packages of the errors among `findings` last imported.
Findings check_changes_since_working(const Findings& findings, const History& history);

Findings check_state_before(size_t number, const History& history);
Finding not_recorded(const std::string& reason);
Finding nothing_recorded();
Finding cannot_be_restored(const RecordedPackage& package, const std::string& reason);
Finding changed_by_conda(const RecordedChange& change);
Finding built_again(const RecordedPackage& package);

}  // namespace fa_doctor::diagnose
