#include "fa_doctor/requirements/projects.hpp"

#include <filesystem>

#include "fa_doctor/pep/pyproject.hpp"
#include "fa_doctor/probe/source_tree.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::requirements {
namespace {

/// The first of the names that the folder has, in any letter case.
std::string file_among(const fs::path& folder, const Strings& names) {
    const auto present = sys::list_folder(folder);
    for (const auto& name : names) {
        const auto found =
            has(present, name) ? std::ranges::find(present, name) : std::ranges::find(present, name, text::lower);
        if (found != present.end() && sys::is_file(folder / *found)) return *found;
    }
    return "";
}

std::string member_of_workspace(const Strings& patterns, const std::string& name) {
    for (const auto& pattern : patterns) {
        for (const auto& folder : sys::expand(pattern)) {
            if (sys::is_folder(folder) && probe::read_source_tree(folder).metadata.name == name) return folder;
        }
    }
    return "";
}

Pyproject read_project(const fs::path& folder, const std::optional<std::string>& contents, const std::string& name,
                       const ProjectParts& parts, const InstallerFinder& installer) {
    const auto ask_backend = [&](const std::string& other_file) -> std::optional<Metadata> {
        if (other_file.empty() && probe::read_source_tree(folder).imports_torch) return std::nullopt;
        const sys::ScratchFolder other(installer().scratch());
        sys::write_file(other.path() + "/pyproject.toml", other_file);
        sys::write_file(other.path() + "/project.py", "");
        try {
            return installer().metadata_of(other_file.empty() ? folder.string() : other.path());
        } catch (const installer::InstallerError& error) {
            if (!text::contains(error.output, "No module named 'torch'")) throw;
            return std::nullopt;
        }
    };
    const bool has_setup = sys::is_file(folder / "setup.py") ||
                           (sys::is_file(folder / "pyproject.toml") &&
                            text::contains(sys::read_file(folder / "setup.cfg").value_or(""), "[options"));
    auto project = read_pyproject(
        contents.value_or(sys::read_file(folder / "pyproject.toml").value_or("")), name,
        {.path = folder, .has_setup_script = has_setup, .metadata = ask_backend, .member = member_of_workspace}, parts);
    for (auto& included : project.list.includes)
        included = {.place = folder / included.place, .source = included.source, .base = folder};
    if (project.declares_dependencies || project.is_built_to_be_read)
        project.list.dependency_files = {folder / "pyproject.toml", folder / "setup.py", folder / "setup.cfg"};
    return project;
}

/// With no build backend named, setuptools takes the folder only if it finds one package there.
bool setuptools_copes(const fs::path& folder, const InstallerFinder& installer) {
    try {
        if (!sys::is_folder(folder / "src")) installer().metadata_of(folder);
    } catch (const installer::InstallerError& error) {
        if (!text::contains(error.output, "Multiple top-level")) return true;
        sys::log_info("The project is no package, so only its dependencies are taken");
        return false;
    }
    return true;
}

}  // namespace

RequirementList read_project_file(const std::string& path, const std::string& name, const std::string& contents,
                                  const ProjectParts& parts, const InstallerFinder& installer) {
    const auto folder = fs::path(sys::absolute_path(path)).parent_path();
    const bool is_toml = text::lower(path).ends_with(".toml");
    auto project = read_project(folder, is_toml ? std::optional(contents) : std::nullopt, name, parts, installer);
    if (project.is_built_to_be_read)
        throw cannot_honour(name, "only a build beside torch tells its dependencies; give its folder as a requirement");
    if (parts.has_main && project.name.empty() && !project.declares_dependencies && parts.groups.empty())
        throw cannot_honour(name, "it has no [project] table");
    return std::move(project.list);
}

RequirementList read_project_folder(const ListedRequirement& argument, ProjectParts parts,
                                    const InstallerFinder& installer, const Catalog& catalog) {
    const auto& written = argument.requirement.url;
    const fs::path folder = sys::absolute_path(url::path_of(written));
    const auto shown = [&](const std::string& file) {
        const std::filesystem::path given = written.starts_with("file:") ? folder.string() : written;
        return (given / file).lexically_normal().generic_string();
    };
    for (const auto extra : text::split(argument.requirement.extras, ','))
        add_once(parts.extras, normalize_name(text::trim(extra)));
    auto itself = argument;
    itself.requirement.url = url::from_path(folder.string());
    const auto tree = probe::read_source_tree(folder);
    const bool has_toml = sys::is_file(folder / "pyproject.toml");
    // A served package's checkout is only compiled.
    if ((has_toml || sys::is_file(folder / "setup.py")) &&
        (tree.metadata.name == "torch" || catalog.packages.has_wheels(tree.metadata.name)))
        return {.requirements = {itself}};

    auto project =
        read_project(folder, std::nullopt, shown(has_toml ? "pyproject.toml" : "setup.py"), parts, installer);
    auto& list = project.list;
    list.project_folders = {shown("")};
    const bool is_package = project.is_package ? *project.is_package : setuptools_copes(folder, installer);
    if (is_package) {
        itself.is_project = true;
        itself.requirement.name = project.name.empty() ? tree.metadata.name : project.name;
        itself.requirement.extras = project.is_built_to_be_read ? text::join(parts.extras, ",") : "";
        if (!project.is_built_to_be_read)
            itself.locked = LockedPackage{.name = itself.requirement.name,
                                          .version = project.version,
                                          .source = LockedPackage::Source::folder,
                                          .files = {{.url = itself.requirement.url}},
                                          .is_editable = itself.is_editable};
        list.requirements.push_back(std::move(itself));
        if (list.build_requirements.empty())
            list.build_requirements = {read_requirement("setuptools", ""), read_requirement("wheel", "")};
    }
    if (project.declares_dependencies || (project.is_built_to_be_read && !tree.metadata.requirements.empty()))
        return list;
    if (const auto file = file_among(folder, {"requirements.txt", "environment.yml", "environment.yaml"});
        !file.empty()) {
        list.includes.push_back({.place = shown(file), .base = folder});
    } else if (list.requirements.empty()) {
        throw input_error(
            folder.string() +
            " is no package, and has no requirements.txt or environment.yml; name its file of dependencies with -r");
    }
    return list;
}

}  // namespace fa_doctor::requirements
