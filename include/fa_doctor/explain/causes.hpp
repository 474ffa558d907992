#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

// Reading the output of programs that fa-doctor ran itself.
namespace fa_doctor::explain {

/// The errors that the output shows, without line numbers, since the user has not seen it.
Findings causes_in(std::string_view output, const Environment& environment, const Catalog& catalog);

/// Replaces a package's bare `import.failed` with the cause in the trial's traceback, where there is one.
Findings with_import_cause(Findings findings, const std::string& package, const ImportTrial& trial,
                           const Environment& environment, const Catalog& catalog);

/// The same for every package that was tried.
Findings with_import_causes(Findings findings, const Environment& environment, const Catalog& catalog);

/// As `causes_in`, for an installer. That it found no version is left out, since its error says which.
Findings installer_causes(std::string_view output, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::explain
