#pragma once

#include "fa_doctor/probe/distributions.hpp"

// What installed packages ask of each other.
namespace fa_doctor::probe {

/// Of all `needs`, those that a diagnosis or a plan can use: the ranges of torch, of the packages that are tied to it
/// and of the `named`; the unmet ones that concern torch, its needs or its users; and the other ranges of those.
std::vector<Dependency> needs_that_matter(const std::vector<Dependency>& needs, const Strings& named,
                                          const std::vector<Distribution>& distributions,
                                          const Environment& environment, const Catalog& catalog);

/// The ranges that only a package's code states.
std::vector<Dependency> limits_in_code(const std::vector<Distribution>& distributions, const Interpreter& interpreter,
                                       const Environment& environment, const Catalog& catalog);

/// The NumPy that the compiled modules of torch and of NumPy's users were built for.
std::vector<Dependency> limits_on_numpy(const std::vector<Dependency>& needs,
                                        const std::vector<Distribution>& distributions, const Environment& environment);

}  // namespace fa_doctor::probe
