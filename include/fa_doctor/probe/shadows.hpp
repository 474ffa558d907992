#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/probe/distributions.hpp"
#include "fa_doctor/sys/path.hpp"

// Finding the copies of a package that Python would take in place of the installed one.
namespace fa_doctor::probe {

/// The file that `import module` would take from one folder of sys.path, or empty.
std::string module_file_in(const fs::path& folder, const std::string& module, const Interpreter& interpreter);

/// The copies of `modules` that come before the ones in `root`, on sys.path or in the working folder.
std::vector<Shadow> find_earlier_copies(const std::string& package, const Strings& modules, const std::string& root,
                                        const Interpreter& interpreter);

/// The file that Python takes for `module`, where it stands outside site-packages and hides another. `first` is the
/// folder that Python searches before sys.path, or empty. The package is left for the caller to name.
std::optional<Shadow> find_hiding_copy(const std::string& module, const std::string& first,
                                       const Interpreter& interpreter);

/// The other sets of metadata that claim the package, where they mislead an installer or a person.
std::vector<Shadow> find_other_metadata(const std::string& package, const std::vector<Distribution>& distributions,
                                        const Interpreter& interpreter);

}  // namespace fa_doctor::probe
