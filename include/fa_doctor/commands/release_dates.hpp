#pragma once

#include "fa_doctor/index/releases.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::commands {

/// When each release came out. Each project's page is fetched once.
class ReleaseDates {
public:
    using Releases = std::vector<index::ProjectRelease>;

    /// `list` is called from several threads at once. `exclude_newer` may be empty.
    ReleaseDates(std::function<Releases(const std::string&)> list, std::string exclude_newer);

    /// Those after `exclude_newer` are not offered. Throws where the index cannot tell which those are.
    const Releases& releases_of(const std::string& project);
    std::optional<Version> newest_in(const Requirement& requirement, bool only_compiled);
    std::optional<Version> first_compiled_in(const Requirement& requirement);
    std::map<std::string, std::string> versions_on(const Strings& projects, const std::string& day);

    /// `exclude_newer` as constraints on the projects.
    std::vector<Dependency> limits_on(const Strings& projects);

private:
    /// Oldest first. With `only_compiled`, those with a wheel for this machine that is not pure Python.
    std::vector<Version> versions_in(const Requirement& requirement, bool only_compiled);
    void fetch(Strings projects);

    std::function<Releases(const std::string&)> list_;
    std::string exclude_newer_;
    std::string latest_upload_;
    std::map<std::string, Releases> releases_;
};

}  // namespace fa_doctor::commands
