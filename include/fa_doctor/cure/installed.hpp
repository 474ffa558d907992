#pragma once

#include "fa_doctor/cure/release_reader.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::cure {

/// The packages beside which a failure was seen. It outlives a change that is tried and undone.
struct Installed {
    Installed(const probe::Machine& machine, Environment seen);

    Environment environment;
    std::vector<Dependency> needs;
    std::vector<Metadata> packages;
};

/// One package's releases, seen from the installed one.
class Timeline {
public:
    Timeline(const std::string& package, const Installed& installed, ReleaseReader& reader);

    /// Null, or empty, where the index does not list the installed version.
    const index::ProjectRelease* present = nullptr;
    std::string day() const { return present != nullptr ? present->day : ""; }

    /// The releases that could be installed without compiling, the nearest first. Of each series but the installed
    /// one, only the last counts. A package that is not installed has only older ones.
    std::vector<const index::ProjectRelease*> older;
    std::vector<const index::ProjectRelease*> newer;
    bool takes_source = false;  // a release without a wheel will do

    /// The highest release that was out on that day; null where none was, or the index tells no dates.
    const index::ProjectRelease* newest_on(const std::string& day) const;

private:
    std::vector<const index::ProjectRelease*> usable_;
};

}  // namespace fa_doctor::cure
