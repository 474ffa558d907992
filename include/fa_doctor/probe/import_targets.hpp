#pragma once

#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/sys/process.hpp"

// What to import.
namespace fa_doctor::probe {

/// The packages that people use: those that rest on torch or NumPy, and that were asked for or that nothing requires.
/// An editable one is left out, since it is the user's own code.
Strings packages_in_use(const Machine& machine);

/// In the form of `ImportTarget::modules`. None for torch, for a package that is absent, and for one with no module.
Strings modules_that_prove(const std::string& package, const Machine& machine, const Environment& environment,
                           const Catalog& catalog);

/// The import statements of a file with the local modules that it imports, or of a folder without its tests, examples
/// and docs. A child parses the code, and never runs it.
class ImportListing {
public:
    ImportListing(const std::string& path, const std::string& python);

    /// Each is a kind and a value, as list_imports.py has them.
    const std::vector<std::pair<std::string, std::string>>& answers();

private:
    std::string path_;
    sys::Child child_;
    std::optional<std::vector<std::pair<std::string, std::string>>> answers_;
};

/// The unguarded ones, as they bear on the installed packages.
struct ImportStatements {
    std::vector<ImportTarget> targets;  // one for each installed package
    Strings absent;                     // top-level modules that are neither installed nor local
    std::vector<Shadow> hidden;         // local modules that lack what is asked of an installed namesake
    std::string folder;                 // that Python would search first
};
ImportStatements read_import_statements(ImportListing& listing, const Machine& machine);

}  // namespace fa_doctor::probe
