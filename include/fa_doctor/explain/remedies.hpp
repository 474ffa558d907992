#pragma once

#include <string_view>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/explain/facts.hpp"
#include "fa_doctor/explain/log_catalog.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::explain {

/// What a signature's `remedy` line stands for, once its values are filled in. docs/contributing/signatures.md lists
/// the kinds. Throws on a kind that it does not know.
Remedies read_remedy(std::string_view line, const std::string& package, const Facts& facts, const LogCatalog& tables);

/// Where the package's spec knows the log's line as a failure of some releases, the remedy is one of the others.
Finding with_known_failure(Finding finding, const std::string& message, const Environment& known,
                           const Catalog& catalog);

/// Where the diagnosis of the known machine shows the same fault, the finding takes its advice and remedies, which rest
/// on more facts than a log gives. So `explain` and `check` cannot disagree. `message` is the log's line.
Finding with_diagnosed_remedies(Finding finding, const std::string& message, const Environment& known,
                                const Catalog& catalog);

}  // namespace fa_doctor::explain
