#include <nlohmann/json.hpp>

#include "fa_doctor/installer/build.hpp"
#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {

std::vector<Metadata> metadata_in_report(const fs::path& path) {
    const auto report = nlohmann::json::parse(sys::read_file(path).value_or(""));
    std::vector<Metadata> all;
    for (const auto& entry : report.at("install")) {
        const auto& fields = entry.at("metadata");
        all.push_back({.name = normalize_name(fields.value("name", "")),
                       .version = fields.value("version", ""),
                       .requirements = fields.value("requires_dist", Strings()),
                       .requires_python = fields.value("requires_python", ""),
                       .provides_extras = fields.value("provides_extra", Strings())});
    }
    return all;
}

Metadata Installer::metadata_of(const std::string& folder) {
    const sys::ScratchFolder output(scratch());
    const auto report = output.path() + "/report.json";
    pip_can_report();
    // uv cannot be asked for metadata alone.
    auto command = pip_command({"install", "--dry-run", "--no-deps", "--ignore-installed", "--ignore-requires-python",
                                "--use-pep517", "--target", output.path() + "/nowhere", "--report", report,
                                url::from_path(folder)});
    build_outside_source(command, output.path());
    command.variables["PYTHONDONTWRITEBYTECODE"] = "1";
    sys::log_info("Asking the project's build backend for its dependencies");
    run_with_builds(command, "cannot read the project's dependencies");
    return metadata_in_report(report).at(0);
}

RequirementList Installer::read_uv_lock(const std::string& folder, const std::string& name, const ProjectParts& parts) {
    if (!uses_uv()) throw input_error("only uv reads uv.lock: put it on PATH, and do not give --installer pip");
    const auto lock = scratch() / "pylock.toml";
    sys::Invocation command{.arguments = {uv_.path, "export", "--frozen", "--offline", "--no-cache", "--quiet",
                                          "--format=pylock.toml", "--no-default-groups", "--directory", folder,
                                          "--output-file", lock}};
    for (const auto& extra : parts.extras) command.arguments.push_back("--extra=" + extra);
    for (const auto& group : parts.groups) command.arguments.push_back("--group=" + group);
    for (const auto& each : unwanted_uv_variables(false)) command.variables[each] = std::nullopt;
    try {
        run_installer(command, "cannot read " + name);
    } catch (const InstallerError& error) {
        throw input_error(error.what());
    }
    auto list = read_lock_file(sys::read_file(lock).value_or(""), name, scratch(), {});
    for (auto& listed : list.requirements) listed.source = name;  // the lines are the export's
    return list;
}

}  // namespace fa_doctor::installer
