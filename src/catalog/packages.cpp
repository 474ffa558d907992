#include "fa_doctor/catalog/packages.hpp"

namespace fa_doctor::catalog {

bool is_library_like(const std::string& pattern, std::string_view path) {
    return text::glob_matches(pattern, path) || (path.starts_with('/') && text::glob_matches("*/" + pattern, path));
}

Strings LimitRule::files_of(const std::string& package) const {
    auto paths = files;
    for (auto& path : paths) path = text::replace_all(path, "{package}", package);
    return paths;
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
        if (path.starts_with("packages/")) files_[text::before(text::after(path, "/"), ".toml")].contents = contents;
    }
}

const std::vector<PackageSpec>& PackageTable::specs_in_file_of(std::string_view name) const {
    static const std::vector<PackageSpec> none;
    auto file = files_.find(name);
    if (file == files_.end()) file = files_.find(name.substr(0, name.rfind("-cu")));
    if (file == files_.end()) return none;
    const std::lock_guard lock(mutex_);
    if (file->second.specs.empty()) file->second.specs = read_specs(file->first, file->second.contents);
    return file->second.specs;
}

const PackageTable::Specs& PackageTable::mentioning(const std::string& words) const {
    const std::lock_guard lock(mutex_);
    if (const auto known = mentions_.find(words); known != mentions_.end()) return known->second;
    Specs found;
    for (const auto& [name, file] : files_) {
        if (!text::contains(file.contents, words)) continue;
        for (const auto& spec : specs_in_file_of(name)) {
            if (spec.versions.empty()) found.push_back(&spec);
        }
    }
    return mentions_[words] = std::move(found);
}

const PackageSpec* PackageTable::find(std::string_view name) const {
    const auto& specs = specs_in_file_of(name);
    const auto found = std::ranges::find(specs, name, &PackageSpec::name);
    return found == specs.end() ? nullptr : &*found;
}

const PackageSpec* PackageTable::find(std::string_view name, const Version& version) const {
    for (const auto& spec : specs_in_file_of(name)) {
        if (spec.name == name && !spec.versions.empty() && spec.versions.contains(version)) return &spec;
    }
    return find(name);
}

const PackageSpec* PackageTable::find_installed(const std::string& name, const Environment& environment) const {
    const auto version = environment.installed_version(name);
    return version ? find(name, *version) : find(name);
}

const PackageSpec& PackageTable::default_package() const { return *mentioning("default = true").at(0); }

std::string PackageTable::real_name(const std::string& name) const {
    for (const auto* spec : mentioning("aliases = ")) {
        if (has(spec->aliases, name)) return spec->name;
    }
    return name;
}

Strings PackageTable::publishers_of(std::string_view name) const {
    if (const auto* spec = find(name)) return spec->publishers;
    for (const auto* spec : mentioning("parts = ")) {
        if (text::glob_matches(spec->parts, name)) return spec->publishers;
    }
    return {};
}

bool PackageTable::has_wheels(std::string_view name) const {
    const auto* spec = find(name);
    return spec != nullptr ? spec->has_wheels() : !publishers_of(name).empty();
}

bool PackageTable::is_always_checked(std::string_view name) const {
    const auto* spec = find(name);
    return spec != nullptr && spec->always_checked;
}

Strings PackageTable::names() const {
    Strings names;
    for (const auto* spec : all()) {
        if (spec->has_wheels() || !spec->modules.empty()) names.push_back(spec->name);
    }
    return names;
}

Strings PackageTable::names_with_wheels() const {
    auto all = names();
    std::erase_if(all, [&](const std::string& name) { return !has_wheels(name); });
    return all;
}

Strings PackageTable::file_names() const {
    Strings names;
    for (const auto& [name, file] : files_) names.emplace_back(name);
    return names;
}

Strings PackageTable::top_modules() const {
    Strings modules;
    for (const auto& [name, file] : files_) {
        const auto first = text::after(text::after(file.contents, "modules = ["), "\"");
        if (!first.empty()) add_once(modules, std::string(first.substr(0, first.find_first_of(".\""))));
    }
    return modules;
}

std::string PackageTable::name_on(const std::string& name, const Environment& environment) const {
    const auto* spec = environment.is_windows() ? find(name) : nullptr;
    return spec != nullptr && !spec->on_windows.empty() ? spec->on_windows : name;
}

std::string PackageTable::whole_of(const std::string& name) const {
    const auto* spec = find(name);
    return spec != nullptr && !spec->part_of.empty() ? spec->part_of : name;
}

const PackageSpec* PackageTable::owner_of_library(std::string_view file_name) const {
    for (const auto* spec : all()) {
        if (spec->needs_library(file_name)) return spec;
    }
    return nullptr;
}

const LimitRule* PackageTable::find_limit_rule(std::string_view package, std::string_view required_by) const {
    for (const auto* spec : mentioning("[[limited_by]]")) {
        for (const auto& rule : spec->limits) {
            if ((spec->name == package || has(spec->replaces, package)) && has(rule.required_by, required_by))
                return &rule;
        }
    }
    return nullptr;
}

const KnownFailure* PackageSpec::failure_of(const Version& version, const Environment& environment) const {
    const auto holds = [&](const KnownFailure& failure) {
        const auto is_among = [&](Series gpu) { return failure.gpus.contains(Version(gpu.str())); };
        return failure.versions.contains(version.public_version()) &&
               (failure.torch.empty() ||
                (environment.torch && failure.torch.contains(environment.torch->version.base_version()))) &&
               (failure.driver.empty() ||
                (environment.driver &&
                 failure.driver.contains(environment.driver->forward_version.value_or(environment.driver->version)))) &&
               (failure.gpus.empty() || std::ranges::any_of(environment.capabilities(), is_among));
    };
    const auto found = std::ranges::find_if(failures, holds);
    return found == failures.end() ? nullptr : &*found;
}

}  // namespace fa_doctor::catalog
