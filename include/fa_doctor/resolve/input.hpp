#pragma once

#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/resolve/resolver.hpp"

namespace fa_doctor::resolve {

// From a selection to the question for a resolver, and from its answer to what must change.

struct InstalledPackage {
    Metadata metadata;
    bool has_metadata = true;  // a saved report has only the version
    std::string url;           // as a LockedPackage would have it, where it came from no index
    std::string sha256;
};
using InstalledPackages = std::map<std::string, InstalledPackage>;

/// Whether torch and the chosen wheels are given as they were selected, or left to the resolver.
enum class Pins { selected, only_torch, none };

/// `wheels` has the metadata of each of the selection's wheels.
ResolverInput input_for(const plan::Request& request, const plan::Selection& selection,
                        const std::map<std::string, Metadata>& wheels, Pins pins, const InstalledPackages& installed,
                        const Environment& environment, const Catalog& catalog);

/// Whether the stand-ins alone meet every requirement, so that no resolver need be started.
bool is_satisfied(const ResolverInput& input, const InstalledPackages& installed, const MarkerValues& markers);

/// Whether the installed copy is the one that was resolved.
bool is_installed(const LockedPackage& package, const InstalledPackages& installed);

}  // namespace fa_doctor::resolve
