#pragma once

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/requirements/projects.hpp"

namespace fa_doctor::requirements {

// Reads the requirements that a command is given, in arguments and in files.

/// What applies to the projects that a command names.
struct ProjectOptions {
    Strings extras;
    Strings groups;  // each NAME or PYPROJECT:NAME
    InstallerFinder installer;
    const Catalog* catalog = nullptr;
};

/// Reads the folders that `list` requires and the files that it includes, and those that they include. Paths become
/// URLs, and logins move into `network`.
RequirementList with_includes(RequirementList list, net::Settings& network, const ProjectOptions& options = {});

/// Adds the list's indexes and folders to `sources`. `markers` tell which of a project's sources hold here.
void add_sources(const RequirementList& list, const MarkerValues& markers, bool offline, index::SourceOptions& sources);

}  // namespace fa_doctor::requirements
