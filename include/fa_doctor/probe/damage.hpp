#pragma once

#include "fa_doctor/probe/distributions.hpp"

// Holding installed files against their RECORD, by size alone.
namespace fa_doctor::probe {

enum class Files { loadable, all };  // the first are libraries and Python source

/// conda and the system's packagers rewrite files after RECORD is made.
bool has_true_record(const Distribution& distribution);

/// Nothing where it is whole. `distributions` are searched for the package whose files took the place of its own.
std::optional<Damage> find_damage(const Distribution& distribution, const std::vector<Distribution>& distributions,
                                  Files files);

/// Looks at torch, and at the packages of NVIDIA's libraries that it needs. Also at the `named` extensions; with
/// `Files::all`, at every one that has a spec, at NVIDIA's other packages, and at each that adds to a folder which it
/// shares.
std::vector<Damage> find_damage(const std::vector<Distribution>& distributions, const std::vector<Dependency>& needs,
                                const Strings& torch_needs, const Strings& named, Files files, const Catalog& catalog);

/// Whether a distribution is torch, or holds libraries that torch loads.
bool is_part_of_torch(const std::string& name, const Strings& torch_needs);

/// For `Environment::long_paths`: of torch and the packages that were examined.
std::map<std::string, std::string> find_long_paths(const std::vector<Distribution>& distributions,
                                                   const Environment& environment);

}  // namespace fa_doctor::probe
