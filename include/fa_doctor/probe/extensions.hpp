#pragma once

#include <optional>
#include <string>

#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/probe/distributions.hpp"
#include "fa_doctor/probe/torch.hpp"

namespace fa_doctor::probe {

/// `process` may be null: the library's needs are then read, and its verdict stays unknown.
LibraryReport examine_library(const std::string& path, TorchProcess* process, const Strings& preloadable = {},
                              const Strings& opened_first = {});

enum class Selection { any, only_torch_extensions };

/// Gives nothing for a distribution outside the selection. Adds the copies that hide its modules to `shadows`.
std::optional<Package> examine_distribution(const Distribution& distribution, const Interpreter& interpreter,
                                            TorchProcess* process, Selection selection, std::vector<Shadow>& shadows,
                                            const Catalog& catalog);

struct WheelExamination {
    TorchProcess* process = nullptr;
    std::string site_packages;            // where the wheel would go
    std::string scratch_folder;           // for inflated libraries, which have no name there and vanish afterwards
    std::optional<uint64_t> byte_budget;  // of compressed bytes, where the wheel is remote
};

/// Paths in the reports are relative to site-packages. Throws Malformed for a corrupt archive.
std::vector<LibraryReport> examine_wheel(const binary::WheelArchive& wheel, const WheelExamination& examination,
                                         const Catalog& catalog);

/// Judges a file by its first bytes.
LibraryReport examine_start(const std::string& path, std::string_view start, TorchProcess* process);

/// Whether its spec says that the package needs this file; nothing for a package that has no spec.
std::optional<bool> listed_as_required(const Metadata& package, const std::string& relative_path,
                                       const Catalog& catalog);

/// The top-level modules among a package's files that make it what it is. A stray `tests` or `examples` is not one.
Strings key_modules(const std::string& package, const Strings& relative_paths, const Catalog& catalog);

/// Of files that differ only in their Python suffix, keeps those that this interpreter would load, if any.
void drop_other_pythons(Strings& paths, const TorchProcess* process);

/// The libraries below `root` that the package's own code opens for its others to use.
Strings opened_first_by(const Metadata& package, const fs::path& root, const Catalog& catalog);

}  // namespace fa_doctor::probe
