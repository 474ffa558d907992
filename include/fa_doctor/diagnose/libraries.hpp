#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::diagnose {

/// Whose libraries these are.
struct Owner {
    std::string package;
    std::string label;  // the package and its version, or a wheel's file name
    std::optional<Version> version;

    const catalog::PackageSpec* spec(const Catalog& catalog) const;
};

/// That an installed package was built without its library, or without the CUDA half, which its import does not show.
std::optional<Finding> check_built_in_full(const Owner& owner, const Package& package, const Environment& environment,
                                           const Catalog& catalog);

/// One finding for each cause among a package's libraries. Only a library that the package needs makes an error.
Findings check_libraries(const Owner& owner, const std::vector<LibraryReport>& libraries,
                         const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::diagnose
