#include "fa_doctor/transaction/projects.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/plan/torch_choice.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

/// Both tools list each package as a [[package]] with a name and a version.
std::multimap<std::string, Version> locked_versions(const std::string& path) {
    std::multimap<std::string, Version> versions;
    try {
        const auto lock = parse_toml(sys::read_file(path).value_or(""), path);
        for (size_t index = 0; const auto package = lock["package"][index]; ++index) {
            const auto version = Version::parse(package["version"].value_or(std::string()));
            if (version) versions.emplace(normalize_name(package["name"].value_or(std::string())), *version);
        }
    } catch (const Error&) {
        versions.clear();  // then nothing is known to be locked
    }
    return versions;
}

}  // namespace

Findings check_project(const Resolution& changes, const Steps& steps, const Strings& asked_for,
                       const Environment& after, const Catalog& catalog) {
    const bool is_uv = !after.python->uv_project.empty();
    const auto& project = is_uv ? after.python->uv_project : after.python->poetry_project;
    if (project.empty()) return {};
    const std::string tool = is_uv ? "uv" : "poetry";
    const auto locked = locked_versions(fmt::format("{}/{}.lock", project, tool));
    const auto command = [&](Strings words, const Strings& more) {
        words.insert(words.begin(), tool);
        append(words, {is_uv ? "--project" : "--directory", project});
        append(words, more);
        return make_command(Command::Tool::program, words);
    };
    Strings removed;
    Strings added;
    std::map<std::string, Strings> by_folder;  // of PyTorch's index
    for (auto step : steps) {
        const auto* package = changes.find(step.package);
        if (package == nullptr || package->source == LockedPackage::Source::index) step.url.clear();
        const auto [first, last] = locked.equal_range(step.package);
        if (step.action == Step::Action::remove && first != last) removed.push_back(step.package);
        const auto version = after.installed_version(step.package);
        if (!version || !has(asked_for, step.package)) continue;
        const bool is_locked = std::any_of(first, last, [&](const auto& entry) { return entry.second == *version; });
        if (is_locked && (step.url.empty() || step.from != step.to)) continue;
        const auto folder =
            step.url.empty() && !version->local().empty() && after.torch ? plan::folder_of_torch(after, catalog) : "";
        (folder.empty() ? added : by_folder[folder])
            .push_back(step.package +
                       (step.url.empty() ? "==" + version->str() : " @ " + url::without_credentials(step.url)));
    }
    std::vector<Command> commands;
    if (!removed.empty()) commands.push_back(command({"remove"}, removed));
    for (auto& [folder, pins] : by_folder) {
        const auto name = "pytorch-" + folder;
        if (!is_uv)
            commands.push_back(command({"source", "add"}, {"--priority", "explicit", name, plan::torch_index(folder)}));
        append(pins, is_uv ? Strings{"--index", name + "=" + plan::torch_index(folder)} : Strings{"--source", name});
        commands.push_back(command({"add"}, pins));
    }
    if (!added.empty()) commands.push_back(command({"add"}, added));
    return commands.empty() ? Findings() : Findings{diagnose::undone_by_sync(tool, commands)};
}

}  // namespace fa_doctor::transaction
