#include "fa_doctor/catalog/packages.hpp"

#include <stdexcept>

namespace fa_doctor::catalog {

bool is_library_like(const std::string& pattern, std::string_view path) {
    return text::glob_matches(pattern, path) || (path.starts_with('/') && text::glob_matches("*/" + pattern, path));
}

bool PackageSpec::is_made_for(const std::string& platform) const {
    return platforms.empty() || text::glob_matches(platforms, platform);
}

bool PackageSpec::needs_library(std::string_view path) const {
    return has_several_builds_of(path) || std::ranges::any_of(required_libraries, [&](const std::string& pattern) {
               return is_library_like(pattern, path);
           });
}

bool PackageSpec::has_several_builds_of(std::string_view path) const {
    return std::ranges::any_of(one_of_libraries,
                               [&](const std::string& pattern) { return is_library_like(pattern, path); });
}

std::string PackageSpec::top_module() const { return std::string(text::before(modules.at(0), ".")); }

PackageTable::PackageTable(const DataFiles& files) {
    for (const auto& [path, contents] : files.texts) {
        if (!path.starts_with("packages/") || !path.ends_with(".txt")) continue;
        auto specs = read_specs(text::before(text::after(path, "/"), ".txt"), contents);
        specs_.push_back(std::move(specs.front()));
        specs.erase(specs.begin());
        append(version_ranges_, std::move(specs));
    }
    std::ranges::sort(specs_, {}, &PackageSpec::name);
}

const PackageSpec* PackageTable::find(std::string_view name) const {
    const auto found = std::ranges::find(specs_, name, &PackageSpec::name);
    return found == specs_.end() ? nullptr : &*found;
}

const PackageSpec* PackageTable::find(std::string_view name, const Version& version) const {
    for (const auto& spec : version_ranges_) {
        if (spec.name == name && spec.versions.contains(version)) return &spec;
    }
    return find(name);
}

const PackageSpec& PackageTable::default_package() const {
    const auto found = std::ranges::find_if(specs_, &PackageSpec::is_default);
    if (found == specs_.end()) throw std::logic_error("no package is the default");
    return *found;
}

std::string PackageTable::real_name(const std::string& name) const {
    const auto found = std::ranges::find_if(specs_, [&](const PackageSpec& spec) { return has(spec.aliases, name); });
    return found == specs_.end() ? name : found->name;
}

Strings PackageTable::publishers_of(std::string_view name) const {
    if (const auto* spec = find(name)) return spec->publishers;
    for (const auto& spec : specs_) {
        if (!spec.parts.empty() && text::glob_matches(spec.parts, name)) return spec.publishers;
    }
    return {};
}

bool PackageTable::is_always_checked(std::string_view name) const {
    const auto* spec = find(name);
    return spec != nullptr && spec->always_checked;
}

Strings PackageTable::names() const {
    Strings names;
    for (const auto& spec : specs_) {
        if (spec.has_wheels() || !spec.modules.empty()) names.push_back(spec.name);
    }
    return names;
}

Strings PackageTable::names_with_wheels() const {
    auto all = names();
    std::erase_if(all, [&](const std::string& name) { return !has_wheels(name); });
    return all;
}

const PackageSpec* PackageTable::owner_of_library(std::string_view file_name) const {
    for (const auto& spec : specs_) {
        if (spec.needs_library(file_name)) return &spec;
    }
    return nullptr;
}

const LimitRule* PackageTable::find_limit_rule(std::string_view package, std::string_view required_by) const {
    const auto* spec = find(package);
    if (spec == nullptr) return nullptr;
    const auto found = std::ranges::find(spec->limits, required_by, &LimitRule::required_by);
    return found == spec->limits.end() ? nullptr : &*found;
}

const KnownFailure* PackageSpec::failure_of(const Version& version, const Environment& environment) const {
    const auto holds = [&](const KnownFailure& failure) {
        const auto is_among = [&](Series gpu) { return failure.gpus.contains(Version(gpu.str())); };
        return failure.versions.contains(version.public_version()) &&
               (failure.torch.empty() ||
                (environment.torch && failure.torch.contains(environment.torch->version.base_version()))) &&
               (failure.gpus.empty() || std::ranges::any_of(environment.capabilities(), is_among));
    };
    const auto found = std::ranges::find_if(failures, holds);
    return found == failures.end() ? nullptr : &*found;
}

}  // namespace fa_doctor::catalog
