#include "fa_doctor/model/environment.hpp"

#include <array>

namespace fa_doctor {

Torch::Build torch_build_of(const Version& version, bool from_conda) {
    const auto local = version.local();
    if (local.starts_with("nv") || text::contains(local, ".nv")) return Torch::Build::ngc;
    if (version.is_development()) return Torch::Build::nightly;
    // conda patches in a version such as 2.5.1a0+git..., although it builds the release.
    return version.is_prerelease() && !from_conda ? Torch::Build::source : Torch::Build::release;
}

std::optional<bool> Package::loads() const {
    if (trial && trial->outcome != ImportTrial::Outcome::needs_driver) {
        // Some packages import without the library that they are for.
        const auto is_missed = [](const LibraryReport& library) { return library.required && library.is_broken(); };
        return trial->outcome == ImportTrial::Outcome::passed && std::ranges::none_of(libraries, is_missed);
    }
    bool undecided = libraries.empty() || shadowed;
    for (const auto& library : libraries) {
        if (!library.required) continue;
        if (library.is_broken()) return false;
        undecided = undecided || library.failure || !library.complete;
    }
    return undecided ? std::nullopt : std::optional(true);
}

Package::Checked Package::checked() const {
    using Kernel = ImportTrial::Kernel;
    if (trial && has(std::array{Kernel::passed, Kernel::wrong_result, Kernel::failed}, trial->kernel)) {
        return Checked::kernel;
    }
    if (trial && trial->outcome != ImportTrial::Outcome::needs_driver) return Checked::import;
    return std::ranges::any_of(libraries, &LibraryReport::complete) ? Checked::libraries : Checked::metadata;
}

std::string Shadow::folder() const {
    const auto parent = text::parent_path(path);
    return text::file_name(path).starts_with("__init__.") ? text::parent_path(parent) : parent;
}

std::vector<Series> Environment::capabilities() const {
    std::vector<Series> distinct;
    if (!gpus) return distinct;
    for (const auto& gpu : *gpus) {
        if (gpu.capability) add_once(distinct, *gpu.capability);
    }
    std::sort(distinct.begin(), distinct.end());
    return distinct;
}

std::string Environment::gpu_name(Series capability) const {
    const auto described = "capability " + capability.str();
    for (const auto& gpu : gpus.value_or(std::vector<Gpu>())) {
        if (gpu.capability == capability && !gpu.name.empty()) return gpu.name + " (" + described + ")";
    }
    return "a GPU of " + described;
}

const Package* Environment::package(const std::string& name) const {
    const auto found = packages.find(name);
    return found == packages.end() ? nullptr : &found->second;
}

std::optional<Version> Environment::installed_version(const std::string& name) const {
    if (const auto* examined = package(name)) return examined->version;
    if (!installed || !installed->contains(name)) return std::nullopt;
    return Version::parse(installed->at(name)).value_or(Version("0"));
}

bool Environment::is_met(const Dependency& dependency) const {
    if (dependency.package == "torch" && torch) return dependency.accepts(torch->pinned_as());
    const auto version = installed_version(dependency.package);
    return version ? dependency.accepts(*version) : !dependency.is_required;
}

bool Environment::is_condas(const std::string& name) const {
    const auto* examined = package(name);
    return has(conda_owned, name) || (examined != nullptr && examined->installer == "conda") ||
           (name == "torch" && torch && torch->from_conda);
}

std::string Environment::label_of(const std::string& name) const {
    const auto version = installed_version(name);
    return version ? name + " " + version->public_version().str() : name;
}

bool Environment::has_all(const std::vector<Requirement>& requirements) const {
    return std::ranges::all_of(requirements, [&](const Requirement& each) {
        const auto version = installed_version(each.name);
        return version && each.specifier.contains(*version);
    });
}

std::vector<Requirement> Environment::missing_needs(const Metadata& metadata, std::string_view extras) const {
    auto needs = metadata.needs(marker_values(), extras);
    std::erase_if(needs, [&](const Requirement& need) { return need.name == "torch" || installed_version(need.name); });
    return needs;
}

MarkerValues Environment::marker_values() const {
    MarkerValues values{{"os_name", is_windows() ? "nt" : "posix"},
                        {"sys_platform", is_windows() ? "win32" : "linux"},
                        {"platform_system", is_windows() ? "Windows" : "Linux"},
                        {"platform_machine", is_windows() ? "AMD64" : std::string(tags::cpu_of(platform))},
                        {"implementation_name", "cpython"},
                        {"platform_python_implementation", "CPython"},
                        // Empty for a described machine, as in uv's --python-platform.
                        {"platform_release", ""},
                        {"platform_version", ""}};
    if (python) {
        values["python_version"] = python->version.series().str();
        values["python_full_version"] = values["implementation_version"] = python->version.str();
    }
    if (python && !is_stated("platform")) {
        for (const auto& [name, value] : python->markers) values[name] = value;
    }
    return values;
}

bool Environment::can_install(const WheelName& wheel) const {
    const auto floor = tags::glibc_floor(wheel.platform_tag);
    return tags::python_fits(wheel.python_tag, wheel.abi_tag, python->abi()) &&
           tags::platform_fits(wheel.platform_tag, platform, musl) && (!floor || !glibc || *floor <= *glibc);
}

}  // namespace fa_doctor
