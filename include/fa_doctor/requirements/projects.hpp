#pragma once

#include "fa_doctor/installer/installer.hpp"

namespace fa_doctor::requirements {

/// Is called only where a build backend or uv must be asked.
using InstallerFinder = std::function<installer::Installer&()>;

/// The dependencies in a pyproject.toml, a setup.py or a setup.cfg, without the project itself.
RequirementList read_project_file(const std::string& path, const std::string& name, const std::string& contents,
                                  const ProjectParts& parts, const InstallerFinder& installer);

/// The project itself where it is a package, and its dependencies. Where it declares none, the list includes its
/// requirements.txt, or else its environment.yml.
RequirementList read_project_folder(const ListedRequirement& argument, ProjectParts parts,
                                    const InstallerFinder& installer, const Catalog& catalog);

}  // namespace fa_doctor::requirements
