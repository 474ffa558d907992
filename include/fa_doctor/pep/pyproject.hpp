#pragma once

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

namespace fa_doctor {

/// What a pyproject.toml cannot tell by itself.
struct ProjectFolder {
    std::string path;
    bool has_setup_script = false;
    /// Asks the build backend: about this folder, or else about a project of just the given pyproject.toml. Gives
    /// nothing where only a build beside torch could tell.
    std::function<std::optional<Metadata>(const std::string& other_file)> metadata;
    /// The folder of a workspace's member, given the patterns of their paths; empty where none has that name.
    std::function<std::string(const Strings& patterns, const std::string& name)> member;
};

struct Pyproject {
    RequirementList list;  // with uv's or Poetry's sources, constraints and overrides
    std::string name;
    std::string version;  // empty where only a build tells it
    bool declares_dependencies = false;
    bool is_built_to_be_read = false;  // its dependencies are not in `list`
    std::optional<bool> is_package;  // nothing where it names no build backend, so that setuptools may or may not cope
};

/// `bytes` are empty for a project that has only a setup script.
Pyproject read_pyproject(std::string_view bytes, const std::string& name, const ProjectFolder& folder,
                         const ProjectParts& parts = {});

}  // namespace fa_doctor
