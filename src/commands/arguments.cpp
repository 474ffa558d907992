#include "fa_doctor/commands/arguments.hpp"

#include <fmt/core.h>

#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/requirements/files.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

/// A misspelt name must not reach an index, where anybody may own that name.
void refuse_misspelling(const std::string& argument, const Catalog& catalog) {
    const auto requirement = Requirement::parse(argument);
    if (!requirement || !requirement->url.empty()) return;
    const auto name = catalog.packages.real_name(requirement->name);
    // Short names are close by chance, as trio is to triton.
    const auto meant = text::nearest_spelling(name, catalog.packages.names(), name.size() < 8 ? 1 : 2);
    if (!meant || *meant == name) return;
    throw usage_error(fmt::format(
        "there is no package '{}' here; did you mean '{}'? A name in a file given with -r is taken as written", name,
        *meant));
}

}  // namespace

Requirements or_default_package(Requirements given, const Catalog& catalog) {
    if (given.arguments.empty() && given.files.empty()) given.arguments = {catalog.packages.default_package().name};
    return given;
}

RequirementList read_arguments(const Requirements& given, const WheelOptions& options, net::Settings& network,
                               const Catalog& catalog) {
    RequirementList list{.require_hashes = options.require_hashes && !given.files.empty()};
    for (const auto& argument : given.arguments) {
        if (!text::contains(argument, ".whl") && !text::contains(argument, "@") && !argument.ends_with(".tar.gz"))
            refuse_file_name(argument);
        if (!options.sources.adds_any()) refuse_misspelling(argument, catalog);
        // In a requirement, a semicolon or a bracket in a path would mean something else.
        const bool is_wheel_file = argument.ends_with(".whl") && sys::is_file(argument);
        list.requirements.push_back(
            read_requirement(is_wheel_file ? url::from_path(sys::absolute_path(argument)) : argument, ""));
    }

    for (const auto& file : given.files) list.includes.push_back({.place = file});
    for (const auto& file : given.constraint_files) list.includes.push_back({.place = file, .is_constraints = true});
    return requirements::with_includes(std::move(list), network);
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
    if (with_change_torch) words.emplace_back("--change-torch");
    return words;
}

}  // namespace fa_doctor::commands
