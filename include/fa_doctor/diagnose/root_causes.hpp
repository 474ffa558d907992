#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

// From a package that fails to the fault of another package that is behind it.
namespace fa_doctor::diagnose {

/// The package among `candidates` that holds a library or a symbol of NVIDIA's; empty if none does.
std::string provider_of(std::string_view library_or_symbol, const Strings& candidates);

/// The unmet need or the damage that makes `package` fail, as an error that also tells of that failure.
std::optional<Finding> trace_load(const std::string& package, const LoadFailure& failure,
                                  const Environment& environment, const Catalog& catalog);
std::optional<Finding> trace_import(const std::string& package, const ImportTrial& trial,
                                    const Environment& environment, const Catalog& catalog);

/// Adds the `faults` that no traced failure has told of, and leaves one finding where several were traced to one fault.
Findings with_each_fault_once(const Findings& findings, const Findings& faults);

}  // namespace fa_doctor::diagnose
