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

/// What one real import showed, with the cause of its failure. With no package, it is the user's own program.
Findings findings_of(const TriedImport& tried, const Environment& environment, const Catalog& catalog);

/// Adds the cause of each failed import to the findings of a diagnosis. One fault that stops several stays one finding.
Findings with_import_causes(Findings findings, const Environment& environment, const Catalog& catalog);

/// Whether other versions of packages could mend the failure. A missing GPU, library or file is no package's fault.
bool is_curable(const ImportTrial& trial, const Environment& environment, const Catalog& catalog);

/// What the failure's message asks for, or is known to mean.
std::vector<Requirement> stated_requirements(const ImportTrial& trial, const Environment& environment,
                                             const Catalog& catalog);

/// The package that the message shows to be too old. None where a name is missing, since its owner's source tells more.
std::string stated_upgrade(const ImportTrial& trial, const Environment& environment, const Catalog& catalog);

/// As `causes_in`, for an installer. That it found no version is left out, since its error says which.
Findings installer_causes(std::string_view output, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::explain
