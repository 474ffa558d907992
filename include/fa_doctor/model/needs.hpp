#pragma once

#include "fa_doctor/model/environment.hpp"

// Who needs what, among a set of packages.
namespace fa_doctor {

/// One limit for each package that each of `packages` requires. An extra counts where one of them asks for it.
std::vector<Dependency> dependencies_among(const std::vector<const Metadata*>& packages, const MarkerValues& markers);

/// What `package` requires, what those require, and so on.
Strings dependencies_below(const std::string& package, const std::vector<Dependency>& dependencies);

/// The packages that require one of `packages`, those that require one of these, and so on.
Strings dependents_of(const Strings& packages, const std::vector<Dependency>& dependencies);

std::vector<Dependency> dependencies_on(const std::string& package, const std::vector<Dependency>& dependencies);

/// Whether any package names it, if only in an extra.
bool is_needed(const std::string& package, const std::vector<Dependency>& dependencies);

bool is_nvidias(const std::string& package);
/// NVIDIA's packages, and the builds of triton.
bool holds_gpu_libraries(const std::string& package);

/// The versions that all of them accept.
Specifier common_range(const std::vector<Dependency>& dependencies);

/// Two of them that no version meets together.
std::optional<std::pair<Dependency, Dependency>> find_conflict(const std::vector<Dependency>& dependencies);

}  // namespace fa_doctor
