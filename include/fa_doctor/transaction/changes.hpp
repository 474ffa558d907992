#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/transaction/contents.hpp"
#include "fa_doctor/transaction/origin.hpp"
#include "fa_doctor/transaction/target.hpp"

// Working out, before anything is touched, every path that an install would write or remove.
namespace fa_doctor::transaction {

/// What installing one package changes. Paths are absolute.
struct PackageChange {
    Metadata metadata;
    std::string dist_info;
    FileContents written;
    std::set<std::string> removed;              // the copies that it replaces
    std::map<std::string, std::string> staged;  // where each written file waits
    Origin origin;
};

using Changes = std::vector<PackageChange>;

/// Only the paths, for a dry run.
PackageChange change_of_wheel(const binary::WheelArchive& wheel, const Target& target);

/// For a package that the installer has put below a prefix of its own. Its RECORD is rewritten for the environment.
PackageChange change_of_staged(const probe::Distribution& staged, const Target& target);

PackageChange removal_of(const probe::Distribution& installed, const Target& target);

/// Adds every copy of the package that the new one replaces; of a `setup.py develop` install, only the .egg-link.
/// Throws where another would still be imported first.
void add_replaced(PackageChange& change, const probe::Machine& machine, const Target& target);

/// Keeps the files that another distribution lists too from being removed, as where two share a folder.
/// Returns the distributions whose files would still be overwritten, each with the package that does it.
std::map<std::string, std::string> keep_other_distributions_files(Changes& changes, const probe::Machine& machine);

/// The first of the changed paths that belongs to torch.
std::optional<std::string> path_in_torch(const PackageChange& change, const probe::Machine& machine,
                                         const Target& target);

/// The paths that are written, then those that are removed.
Strings changed_paths(const PackageChange& change);

}  // namespace fa_doctor::transaction
