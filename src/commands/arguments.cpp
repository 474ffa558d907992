#include "fa_doctor/commands/arguments.hpp"

#include <fmt/core.h>

#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/requirements/files.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/dates.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

/// A misspelt name must not reach an index, where anybody may own that name.
void refuse_misspelling(const std::string& argument, const Catalog& catalog) {
    constexpr size_t shortest_guarded = 8;  // shorter names are close by chance, as llm is to vllm
    const auto requirement = Requirement::parse(argument);
    if (!requirement || !requirement->url.empty() || requirement->name.size() + 1 < shortest_guarded) return;
    const auto name = catalog.packages.real_name(requirement->name);
    const auto meant = text::nearest_spelling(name, catalog.packages.file_names(), 1);
    if (!meant || *meant == name || meant->size() < shortest_guarded || !plan::is_served(*meant, catalog) ||
        has(catalog.packages.find(*meant)->similar_projects, name))
        return;
    throw usage_error(fmt::format(
        "there is no package '{}' here; did you mean '{}'? A name in a file given with -r is taken as written", name,
        *meant));
}

}  // namespace

Requirements or_default_package(Requirements given, const Catalog& catalog) {
    if (given.arguments.empty() && given.files.empty() && given.editables.empty() && given.groups.empty())
        given.arguments = {catalog.packages.default_package().name};
    return given;
}

RequirementList read_arguments(const Requirements& given, const MachineOptions& machine, const WheelOptions& options,
                               net::Settings& network, const Catalog& catalog, const std::string& installer_choice) {
    if (!given.exclude_newer.empty()) latest_upload(given.exclude_newer, sys::unix_time());
    RequirementList list{.require_hashes = options.require_hashes && !given.files.empty()};
    for (const auto& argument : given.arguments) {
        const bool is_folder = sys::is_folder(std::string(text::before(argument, "[")));
        if (!is_folder && !text::contains(argument, ".whl") && !text::contains(argument, "@") &&
            !argument.ends_with(".tar.gz"))
            refuse_file_name(argument);
        if (!options.sources.adds_any()) refuse_misspelling(argument, catalog);
        // In a requirement, a semicolon or a bracket in a path would mean something else.
        const bool is_path = argument.ends_with(".whl")
                                 ? sys::is_file(argument)
                                 : text::contains(fs::path(argument).native(), "/") &&
                                       argument.find_first_of(";[@") != argument.npos && sys::is_folder(argument);
        list.requirements.push_back(
            read_requirement(is_path ? url::from_path(sys::absolute_path(argument)) : argument, ""));
    }
    for (const auto& place : given.editables) {
        list.requirements.push_back(read_requirement(
            place.starts_with('.') || text::contains(fs::path(place).native(), "/") ? place : "./" + place, ""));
        list.requirements.back().is_editable = true;
    }
    for (const auto& file : given.files) list.includes.push_back({.place = file});
    for (const auto& file : given.constraint_files) list.includes.push_back({.place = file, .is_constraints = true});
    std::optional<installer::Installer> installer;
    const auto find_installer = [&]() -> installer::Installer& {
        if (installer) return *installer;
        return installer.emplace(probe::Machine(machine.python, {}, catalog).environment,
                                 installer::InstallerOptions{.choice = installer_choice, .sources = options.sources},
                                 network, catalog);
    };
    list = requirements::with_includes(
        std::move(list), network,
        {.extras = given.extras, .groups = given.groups, .installer = find_installer, .catalog = &catalog});
    if (!given.exclude_newer.empty()) list.exclude_newer = given.exclude_newer;
    return list;
}

Strings install_words(const Requirements& given, bool with_change_torch, const plan::SelectedTorch* torch) {
    Strings words{"install"};
    const bool pins_torch = torch != nullptr && !torch->item.wheel;
    if (pins_torch) words.push_back(torch->item.requirement.str());
    std::ranges::copy_if(given.arguments, std::back_inserter(words), [&](const std::string& word) {
        return !pins_torch || Requirement::parse(word).value_or(Requirement()).name != "torch";
    });
    for (const auto& file : given.files) append(words, {"-r", file});
    for (const auto& file : given.constraint_files) append(words, {"-c", file});
    for (const auto& place : given.editables) append(words, {"-e", place});
    for (const auto& extra : given.extras) append(words, {"--extra", extra});
    for (const auto& group : given.groups) append(words, {"--group", group});
    if (!given.exclude_newer.empty()) append(words, {"--exclude-newer", given.exclude_newer});
    if (with_change_torch) words.emplace_back("--change-torch");
    return words;
}

}  // namespace fa_doctor::commands
