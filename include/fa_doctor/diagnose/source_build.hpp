#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/source_tree.hpp"
#include "fa_doctor/model/wheel.hpp"

namespace fa_doctor::diagnose {

/// The package's recipe; for a package without a spec the plain one, with what its source tells.
catalog::BuildRecipe recipe_of(const std::string& package, const Catalog& catalog, const SourceTree& source = {});

/// Whether a build of ours borrows NVIDIA's toolkit from PyPI, which has all of it from CUDA 13 on.
bool borrows_toolkit(const Environment& environment, const Catalog& catalog);

/// `check_source_build` for a build of ours, which needs only the tools for its language, and may borrow the toolkit.
Findings check_own_build(Environment environment, const std::string& package, const SourceTree& source,
                         Severity severity, const Catalog& catalog);

/// The C++ standard that a build must be made to use, where torch's headers need a newer one than it may ask for.
std::optional<int> forced_cxx_standard(const Environment& environment, const catalog::BuildRecipe& recipe,
                                       const Catalog& catalog);

/// Why no toolchain could build from PyPI's source a package that works here, if that is so. Such a build is never
/// offered. `known_wheels` tell which versions exist.
std::optional<std::string> source_build_obstacle(const Environment& environment, const Requirement& requirement,
                                                 const std::vector<Wheel>& known_wheels, const Catalog& catalog);

/// The toolchain, the package's own floor for nvcc, the C++ standard, and memory. `severity` is for what stops the
/// build.
Findings check_source_build(const Environment& environment, const std::string& package, Severity severity,
                            const Catalog& catalog, const SourceTree& source = {});

}  // namespace fa_doctor::diagnose
