#include "fa_doctor/pep/pylock.hpp"

#include <filesystem>
#include <sstream>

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
    return {.url = fields["url"].value_or(url::from_path(path.string())),
            .sha256 = checked_sha256(fields["hashes"]["sha256"].value_or(std::string())),
            .size = fields["size"].value<uint64_t>()};
}

LockedPackage package_in(TomlView fields, const std::string& folder) {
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
        throw input_error("a package in the lock file has no name or no file");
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
    try {
        const auto lock = toml::parse(text);
        Resolution resolution;
        for (size_t index = 0; lock["packages"][index]; ++index)
            resolution.packages.push_back(package_in(lock["packages"][index], folder));
        return resolution;
    } catch (const toml::parse_error& error) {
        throw input_error("the lock file is not TOML: " + std::string(error.description()));
    }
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
