#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/wheel.hpp"

// What a wheel asks of other packages.
namespace fa_doctor::match {

/// The one that torch pins. An installed torch's own requirement outranks the table.
std::optional<Version> triton_of_torch(const Environment& environment, const Catalog& catalog);

/// Why an installer would have to replace torch or a companion to put this wheel in; empty if it would not.
std::string conflict_with_installed(const WheelName& name, const Compatibility& needs, const Environment& environment,
                                    const Catalog& catalog);

/// The same for the pins on torch and triton in a wheel's own metadata.
std::string conflict_with_torch(const Metadata& metadata, const Environment& environment, const Catalog& catalog);

/// For a source build, which takes the newest version: leaves out the newest versions if their spec says that they
/// need another triton than torch does, and holds a companion to the version of its package.
Requirement without_clashing_versions(Requirement requirement, const Environment& environment, const Catalog& catalog);

/// Those of the requirement, and the one that torch's CUDA calls for.
std::string extras_for(const Requirement& requirement, const Environment& environment, const Catalog& catalog);

/// Adds the requirements that only the package's spec knows.
Metadata with_undeclared_needs(Metadata metadata, const Catalog& catalog);

/// The installed version of the package that a companion must match, where the companion has another.
std::optional<Version> unmatched_leader(const catalog::PackageSpec& companion, const Version& version,
                                        const Environment& environment);

/// The metadata with exactly the requirements that hold here: those of the `extras`, of the extra that torch's CUDA
/// calls for, and the ones that only its spec knows.
Metadata with_all_needs(Metadata metadata, const std::string& extras, const Environment& environment,
                        const Catalog& catalog);

}  // namespace fa_doctor::match
