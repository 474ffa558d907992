#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/pep/wheel_name.hpp"
#include "fa_doctor/resolve/installer_resolver.hpp"
#include "fa_doctor/resolve/stand_ins.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

/// pip still evaluates markers for the machine that it runs on.
Strings pip_platform(const Environment& environment, int glibc_minor) {
    const auto python = environment.python->abi();
    Strings arguments{"--implementation=cp", "--python-version=" + python.version.str(), "--abi=" + python.tag(),
                      "--platform=" + environment.platform};
    if (environment.is_windows()) return arguments;
    // pip takes each platform tag literally.
    const auto cpu = tags::cpu_of(environment.platform);
    append(arguments, {fmt::format("--platform=manylinux2014_{}", cpu), fmt::format("--platform=manylinux1_{}", cpu)});
    for (int minor = std::min(glibc_minor, 99); minor >= 17; --minor)
        arguments.push_back(fmt::format("--platform=manylinux_2_{}_{}", minor, cpu));
    return arguments;
}

LockedPackage package_in_report(const nlohmann::json& entry) {
    using Source = LockedPackage::Source;
    const auto text_at = [&](const char* pointer) { return entry.value(nlohmann::json::json_pointer(pointer), ""); };
    const auto& download = entry.at("download_info");
    LockedPackage package{
        .name = normalize_name(text_at("/metadata/name")),
        .version = text_at("/metadata/version"),
        .source = download.contains("vcs_info")     ? Source::git
                  : download.contains("dir_info")   ? Source::folder
                  : entry.value("is_direct", false) ? Source::archive
                                                    : Source::index,
        .files = {{.url = text_at("/download_info/url"),
                   .sha256 = checked_sha256(text::after(text_at("/download_info/archive_info/hash"), "sha256="))}},
        .subdirectory = text_at("/download_info/subdirectory"),
        .is_editable = download.value(nlohmann::json::json_pointer("/dir_info/editable"), false)};
    auto& address = package.files.front().url;
    if (package.source == Source::git)
        address =
            text_at("/download_info/vcs_info/vcs") + "+" + address + "@" + text_at("/download_info/vcs_info/commit_id");
    return package;
}

Resolution read_report(const std::string& text) {
    const auto report = nlohmann::json::parse(text);
    Resolution resolution;
    for (const auto& entry : report.at("install")) resolution.packages.push_back(package_in_report(entry));
    for (size_t index = 0; const auto& entry : report.at("install")) {
        const auto dependent = resolution.packages[index++].name;
        for (const auto& line : entry.at("metadata").value("requires_dist", Strings())) {
            const auto need = Requirement::parse_leniently(line).value_or(Requirement());
            const auto package = std::ranges::find(resolution.packages, need.name, &LockedPackage::name);
            if (package == resolution.packages.end()) continue;
            auto& dependents = package->required_by;
            dependents.insert(text::contains(need.marker, "extra") ? dependents.end() : dependents.begin(), dependent);
        }
    }
    return resolution;
}

Resolution wheels_saved_in(const fs::path& folder, const ResolverInput& input) {
    Resolution resolution;
    for (const auto& file : sys::list_folder(folder)) {
        const auto name = WheelName::parse(file).value();
        auto& package =
            resolution.packages.emplace_back(LockedPackage{.name = name.package(), .version = name.version.str()});
        const auto is_it = [&](const Metadata& each) {
            return each.name == package.name && Version::parse(each.version) == name.version;
        };
        const bool is_stand_in = std::ranges::any_of(input.pinned, is_it) ||
                                 std::ranges::any_of(input.offered, is_it) ||
                                 std::ranges::any_of(input.installed, is_it);
        if (!is_stand_in) package.files = {{.url = url::from_path((folder / file).string())}};
    }
    return resolution;
}

}  // namespace

void InstallerResolver::list_source_versions(const std::string& package) {
    const auto listed = sys::run(installer_.pip_command({"index", "versions", package})).out;
    auto& versions = source_versions_[package];
    for (const auto version : text::split(text::before(text::after(listed, "Available versions:"), "\n"), ','))
        versions.emplace_back(text::trim(version));
}

Resolution InstallerResolver::ask_pip(const ResolverInput& input, const fs::path& folder) {
    const auto tied = std::ranges::find_if(input.requirements, [](const auto& each) { return !each.index.empty(); });
    if (tied != input.requirements.end() || installer_.sources().takes_first_index) {
        throw Error(Exit::failed, "installer",
                    "the project says which index " +
                        (tied != input.requirements.end() ? tied->requirement.name : "each package") +
                        " comes from, and pip would take it from any: put uv on PATH, and do not give --installer pip");
    }
    // Asked for transformer-engine[pytorch], pip would otherwise go back to a release that has no such part.
    for (const auto& part : input.source_only) {
        const auto is_its_whole = [&](const auto& each) {
            return part.starts_with(each.requirement.name + "-") && !each.requirement.extras.empty();
        };
        if (!source_versions_.contains(part) && std::ranges::any_of(input.requirements, is_its_whole))
            list_source_versions(part);
    }
    const bool can_report = installer_.pip_can_report();
    const bool sees_installed = target_ == Target::this_environment && can_report;
    const auto files = write_files(input, folder, !sees_installed);
    const std::string failure = "cannot resolve the dependencies";
    auto constraints = files.constraints;
    for (const auto& [name, version] : input.dated)
        constraints += input.preferred.contains(name) ? "" : name + "==" + version + "\n";
    const auto run = [&](Strings arguments, const std::string& requirements) {
        const sys::MemoryFile constraints_file(constraints);
        append(arguments,
               {"--constraint", constraints_file.path(),
                "--only-binary=" + (wheels_only_ || !sees_installed ? ":all:" : text::join(input.never_built, ","))});
        if (input.no_deps) arguments.emplace_back("--no-deps");
        if (target_ == Target::other_machine) append(arguments, pip_platform(environment_, glibc_minor()));
        installer_.run_pip(arguments, requirements, failure);
    };
    if (!can_report) {
        // A pip before 22.2 that cannot fetch a newer one, as behind an air gap, can only resolve by saving the wheels.
        const auto saved = installer_.scratch() / ("saved-" + folder.filename().string());
        run({"download", "--dest", saved}, files.requirements);
        return wheels_saved_in(saved, input);
    }
    const auto dry_run = [&](Strings arguments, const std::string& requirements) {
        arguments.insert(arguments.begin(),
                         {"install", "--dry-run", "--use-pep517", "--report", folder / "report.json"});
        // With a target, pip overlooks what is installed, and takes a platform.
        if (!sees_installed) append(arguments, {"--target", folder / "nowhere"});
        run(arguments, requirements);
        return read_report(sys::read_file(folder / "report.json").value_or(""));
    };

    if (input.no_deps) return dry_run({"--ignore-installed"}, files.requirements);

    // pip would take the installed copy of these, unless it is pinned to a stand-in for the replacement.
    auto again = input;
    again.offered.clear();
    std::erase_if(again.requirements, [&](const auto& each) {
        return !has(input.reinstalled, each.requirement.name) || !each.requirement.url.empty();
    });
    const auto replacements =
        again.requirements.empty() || !sees_installed
            ? Resolution()
            : dry_run({"--ignore-installed", "--no-deps"}, write_files(again, folder / "again", false).requirements);
    if (!replacements.packages.empty()) {
        for (const auto& metadata : installer::metadata_in_report(folder / "report.json"))
            constraints += metadata.name + " @ " + write_stand_in(folder / "pinned", metadata) + "\n";
    }
    auto resolution = dry_run(input.upgrade ? Strings{"--upgrade"} : Strings(), files.requirements);
    for (auto package : replacements.packages) {
        std::erase_if(resolution.packages, [&](const LockedPackage& each) { return each.name == package.name; });
        resolution.packages.push_back(std::move(package));
    }
    return resolution;
}

}  // namespace fa_doctor::resolve
