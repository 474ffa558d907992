#pragma once

#include "fa_doctor/explain/reading.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::explain {

/// Fills in a signature's summary, advice and remedies, and quotes the log. The caller sets the severity.
Finding word_finding(const Reading& reading, const Facts& facts, const LogCatalog& tables);

}  // namespace fa_doctor::explain
