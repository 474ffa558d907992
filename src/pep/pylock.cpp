#include "fa_doctor/pep/pylock.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <sstream>

#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/pep/wheel_name.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor {
namespace {

using TomlView = toml::node_view<const toml::node>;

PackageFile file_in(TomlView fields, const std::filesystem::path& folder) {
    const auto path = (folder / fields["path"].value_or(std::string())).lexically_normal();
    const auto whole =
        (path.has_relative_path() && path.filename().empty() ? path.parent_path() : path).generic_string();
    return {.url = fields["url"].value_or(url::from_path(whole)),
            .sha256 = checked_sha256(fields["hashes"]["sha256"].value_or(std::string())),
            .size = fields["size"].value<uint64_t>()};
}

/// Decides each `'name' in VARIABLE`, whose value is a set, and leaves the rest of the marker.
std::string with_members(std::string marker, std::string_view variable, const Strings& members) {
    const auto test = " in " + std::string(variable);
    for (size_t at = marker.find(test); at != marker.npos; at = marker.find(test, at + 1)) {
        const size_t close = marker.find_last_of("'\"", at);
        const size_t open = close == marker.npos || close == 0 ? marker.npos : marker.rfind(marker[close], close - 1);
        if (open == marker.npos) continue;
        const bool holds = has(members, normalize_name(marker.substr(open + 1, close - open - 1))) !=
                           text::contains(marker.substr(close, at - close), "not");
        marker.replace(open, at + test.size() - open, holds ? "os_name != ''" : "os_name == ''");
        at = open;
    }
    return marker;
}

LockedPackage package_in(TomlView fields, const std::string& folder, const std::string& place) {
    using Source = LockedPackage::Source;
    LockedPackage package{.name = normalize_name(fields["name"].value_or(std::string())),
                          .version = fields["version"].value_or(std::string())};
    for (size_t index = 0; fields["wheels"][index]; ++index)
        package.files.push_back(file_in(fields["wheels"][index], folder));
    for (const auto& [key, source] : {std::pair{"sdist", Source::index},
                                      {"archive", Source::archive},
                                      {"vcs", Source::git},
                                      {"directory", Source::folder}}) {
        if (!fields[key]) continue;
        package.source = source;
        package.files.push_back(file_in(fields[key], folder));
        package.subdirectory = fields[key]["subdirectory"].value_or(std::string());
    }
    package.is_editable = fields["directory"]["editable"].value_or(false);
    if (package.source == Source::git) {
        auto& address = package.files.back().url;
        address = fields["vcs"]["type"].value_or(std::string("git")) + "+" + address + "@" +
                  fields["vcs"]["commit-id"].value_or(std::string());
    }
    if (package.name.empty() || package.files.empty())
        throw cannot_honour(place, "this package has no name or no file");
    return package;
}

toml::table file_table(const PackageFile& file) {
    const bool is_local = file.url.starts_with("file:");
    toml::table table{{is_local ? "path" : "url", is_local ? url::to_path(file.url) : file.url},
                      {"hashes", toml::table()}};
    if (!file.sha256.empty()) table["hashes"].as_table()->insert("sha256", file.sha256);
    if (file.size) table.insert("size", static_cast<int64_t>(*file.size));
    return table;
}

toml::table package_table(const LockedPackage& package) {
    using Source = LockedPackage::Source;
    const auto& address = package.files.front().url;
    toml::table table{{"name", package.name}};
    if (package.source != Source::folder) table.insert("version", package.version);
    const auto add_source = [&](const char* key, toml::table source) {
        if (!package.subdirectory.empty()) source.insert("subdirectory", package.subdirectory);
        table.insert(key, std::move(source));
    };
    if (package.source == Source::folder) {
        add_source("directory", toml::table{{"path", url::to_path(address)}, {"editable", package.is_editable}});
    } else if (package.source == Source::git) {
        const auto [type, place] = text::cut(address, "+");
        add_source("vcs", toml::table{{"type", type},
                                      {"url", place.substr(0, place.rfind('@'))},
                                      {"commit-id", place.substr(place.rfind('@') + 1)}});
    } else if (package.source == Source::archive) {
        add_source("archive", file_table(package.files.front()));
    } else {
        for (const auto& file : package.files) {
            file.is_wheel() ? table.emplace<toml::array>("wheels").first->second.as_array()->push_back(file_table(file))
                            : add_source("sdist", file_table(file));
        }
    }
    return table;
}

}  // namespace

bool PackageFile::is_wheel() const { return url::file_name(url).ends_with(".whl"); }

const PackageFile& LockedPackage::best_file() const {
    return *std::ranges::max_element(files, {}, [](const PackageFile& file) {
        const auto wheel =
            WheelName::parse(url::file_name(file.url)).value_or(WheelName{.abi_tag = "none", .platform_tag = "any"});
        return std::tuple(file.is_wheel(), wheel.platform_tag != "any", wheel.abi_tag != "none",
                          wheel.abi_tag != "abi3", tags::glibc_floor(wheel.platform_tag),
                          text::number(wheel.build_tag));
    });
}

const LockedPackage* Resolution::find(const std::string& name) const {
    const auto found = std::ranges::find(packages, name, &LockedPackage::name);
    return found == packages.end() ? nullptr : &*found;
}

Resolution read_pylock(std::string_view text, const std::string& folder) {
    const auto lock = parse_toml(text, "the lock file");
    Resolution resolution;
    for (const auto* fields : items_of(lock.get("packages")))
        resolution.packages.push_back(package_in(TomlView(fields), folder, "the lock file"));
    return resolution;
}

RequirementList read_lock_file(std::string_view bytes, const std::string& name, const std::string& folder,
                               const ProjectParts& parts) {
    const auto lock = parse_toml(bytes, name);
    if (!lock["lock-version"].value_or(std::string()).starts_with("1."))
        throw cannot_honour(name, "only a lock-version of 1.x can be read");
    const auto names_in = [&](const char* key) {
        Strings names;
        for (const auto* each : items_of(lock.get(key))) add_once(names, normalize_name(each->value_or(std::string())));
        return names;
    };
    require_known("extra", parts.extras, names_in("extras"), name);
    require_known("group", parts.groups, names_in("dependency-groups"), name);
    auto groups = names_in("default-groups");
    append(groups, parts.groups);

    RequirementList list;
    if (const auto range = lock["requires-python"].value<std::string>())
        list.python = read_requirement("python" + *range, name);
    for (const auto* node : items_of(lock.get("packages"))) {
        const auto source = fmt::format("{}, line {}", name, node->source().begin.line);
        auto package = package_in(TomlView(node), folder, source);
        const bool is_from_index = package.source == LockedPackage::Source::index;
        auto listed = read_requirement(package.name + (is_from_index ? "==" + package.version : ""), source);
        if (listed.requirement.name != package.name) throw cannot_honour(source, "this is not a package's name");
        const auto marker = TomlView(node)["marker"].value_or(std::string());
        listed.requirement.marker =
            with_members(with_members(marker, "extras", parts.extras), "dependency_groups", groups);
        require_one_line(listed.requirement.marker + package.subdirectory, source);
        for (const auto& file : package.files) require_one_line(file.url, source);
        listed.is_editable = package.is_editable;
        listed.locked = std::move(package);
        list.requirements.push_back(std::move(listed));
    }
    return list;
}

std::string write_pylock(const Resolution& resolution, const std::string& requires_python) {
    toml::array packages;
    for (const auto& package : resolution.packages) packages.push_back(package_table(package));
    const toml::table lock{{"lock-version", "1.0"},
                           {"created-by", "fa-doctor"},
                           {"requires-python", requires_python},
                           {"packages", std::move(packages)}};
    std::ostringstream stream;
    stream << toml::toml_formatter(lock, toml::format_flags::allow_unicode_strings);
    return stream.str();
}

}  // namespace fa_doctor
