#pragma once

#include <map>

#include "fa_doctor/probe/distributions.hpp"

namespace fa_doctor::probe {

/// Which installed distribution each module belongs to, by their RECORDs. Paths are relative to site-packages.
class Owners {
public:
    explicit Owners(const std::vector<Distribution>& distributions);

    /// Null where none lists it.
    const Distribution* of_file(const std::string& path) const;

    /// The owner of the module, or else of the nearest package above it. A namespace package has none.
    const Distribution* of_module(std::string module) const;

    /// The distribution of that name, or with that top-level module.
    const Distribution* named(std::string_view word) const;

    /// The others that list one of the package's top-level modules.
    std::vector<const Distribution*> sharing_with(const std::string& package) const;

private:
    const std::vector<Distribution>& distributions_;
    std::multimap<std::string, const Distribution*> modules_;  // by dotted name, in the order of sys.path
};

/// "a.b" for a/b.py, a/b/__init__.py and a/b.cpython-312-x86_64-linux-gnu.so; empty for a file that is no module.
std::string module_of_file(std::string_view path);

}  // namespace fa_doctor::probe
