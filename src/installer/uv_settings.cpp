#include <fmt/core.h>

#include <sstream>

#include "fa_doctor/installer/process.hpp"
#include "fa_doctor/installer/settings.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::installer {
namespace {

constexpr const char* place_keys[] = {"index", "index-url", "extra-index-url", "find-links", "proxy-index"};
constexpr const char* proxy_keys[] = {"http-proxy", "https-proxy", "no-proxy"};
constexpr const char* other_keys[] = {"no-index",
                                      "index-strategy",
                                      "keyring-provider",
                                      "exclude-newer",
                                      "exclude-newer-package",
                                      "no-build",
                                      "only-binary",
                                      "native-tls",
                                      "system-certs",
                                      "allow-insecure-host",
                                      "offline",
                                      "cache-dir",
                                      "no-cache",
                                      "concurrent-downloads",

                                      "build-constraint-dependencies"};

constexpr const char* local_variables[] = {"UV_CACHE_DIR", "UV_NO_CACHE", "UV_CONCURRENT_*", "UV_LOCK_TIMEOUT",
                                           "UV_SKIP_WHEEL_FILENAME_CHECK"};
constexpr const char* fetch_variables[] = {
    "UV_INDEX*",         "UV_DEFAULT_INDEX*",   "UV_EXTRA_INDEX_URL", "UV_PROXY_INDEX*",  "UV_FIND_LINKS",
    "UV_*_ENDPOINT_URL", "UV_KEYRING_PROVIDER", "UV_CREDENTIALS_DIR", "UV_EXCLUDE_NEWER", "UV_NO_BUILD",
    "UV_MALWARE_CHECK*", "UV_NATIVE_TLS",       "UV_SYSTEM_CERTS",    "UV_INSECURE_HOST", "UV_OFFLINE",
    "UV_HTTP_*",         "UV_REQUEST_TIMEOUT",  "UV_BUILD_CONSTRAINT"};

toml::table read_toml(const std::string& path) {
    const auto contents = sys::read_file(path);
    if (!contents) throw input_error("cannot read uv's settings in " + path);
    return parse_toml(*contents, path);
}

/// The files that uv says it reads, the one that takes precedence first. A uv before 0.14 names none.
Strings config_files(const std::string& uv) {
    const auto outcome =
        run_installer({.arguments = {uv, "cache", "dir", "--verbose"},
                       .variables = {{"NO_COLOR", "1"}, {"RUST_LOG", std::nullopt}, {"UV_WORKING_DIR", std::nullopt}}},
                      "cannot read uv's settings");
    Strings files;
    for (const char* announcement : {"Using configuration file: ", "Found workspace configuration at ",
                                     "Found user configuration in: ", "Found system configuration in: "}) {
        const auto path = text::trim(text::before(text::after(outcome.err, announcement), "\n"), "`");
        if (!path.empty()) files.push_back(sys::absolute_path(std::string(path)));
    }
    return files;
}

/// A relative path starts from the file that states it, and the merged settings are in no folder.
void make_absolute(toml::node& place, const std::string& folder) {
    if (auto* list = place.as_array()) {
        for (auto& each : *list) make_absolute(each, folder);
    } else if (auto* index = place.as_table(); index != nullptr && index->contains("url")) {
        make_absolute(*index->get("url"), folder);
    } else if (auto* path = place.as_string()) {
        auto& value = path->get();
        if (!text::is_absolute(value) && !value.starts_with('$') && !text::contains(value, "://")) {
            value = folder + "/" + value;
        }
    }
}

/// One file may hold only one index of a name and one default index; across files, the first counts.
bool repeats_index(const toml::array& earlier, const toml::node& entry) {
    const toml::node_view index(entry);
    return std::any_of(earlier.begin(), earlier.end(), [&](const toml::node& each) {
        const toml::node_view other(each);
        const auto name = index["name"].value<std::string>();
        return (name && name == other["name"].value<std::string>()) ||
               (index["default"].value_or(false) && other["default"].value_or(false));
    });
}

/// Lists are joined; of single values, the one already in `merged` stays.
void merge_allowed(toml::table& merged, toml::table& settings, const std::string& folder, bool keeps_proxies) {
    for (auto&& [key, value] : settings) {
        const auto name = key.str();
        if (has(place_keys, name)) {
            make_absolute(value, folder);
        } else if (!has(other_keys, name) && (!keeps_proxies || !has(proxy_keys, name))) {
            continue;
        }
        auto* earlier = merged[name].as_array();
        if (earlier == nullptr || !value.is_array()) {
            merged.insert(name, value);
            continue;
        }
        for (const auto& entry : *value.as_array()) {
            if (!repeats_index(*earlier, entry)) earlier->push_back(entry);
        }
    }
}

/// In the order in which uv asks them. With an empty `config`, uv reads its own files.
Strings indexes_of_uv(const std::string& uv, const std::string& python, const std::string& config) {
    const sys::MemoryFile settings(config);
    const sys::MemoryFile no_requirements("");
    sys::Invocation command{.arguments = {uv, "pip", "compile", no_requirements.path(), "--emit-index-url",
                                          "--no-header", "--offline", "--no-cache"},
                            .on_line = [](std::string_view /*it may hold a login*/) {}};
    if (!python.empty()) append(command.arguments, {"--python", python});
    if (!config.empty()) append(command.arguments, {"--config-file", settings.path()});
    for (const auto& name : unwanted_uv_variables(true)) command.variables[name] = std::nullopt;
    const auto listed = run_installer(command, "cannot read uv's settings").out;
    Strings indexes;
    for (const char* option : {"--extra-index-url ", "--index-url "}) {
        for (auto line : text::split(listed, '\n')) {
            if (text::consume(line, option)) add_once(indexes, std::string(line));
        }
    }
    return indexes;
}

}  // namespace

UserSettings read_uv_settings(const std::string& uv, const std::string& python, bool keeps_proxies) {
    UserSettings result{.are_uvs = true};
    toml::table merged;
    toml::table merged_pip;
    for (const auto& path : config_files(uv)) {
        auto file = read_toml(path);
        auto* settings = path.ends_with("/pyproject.toml") ? file["tool"]["uv"].as_table() : &file;
        if (settings == nullptr) continue;
        merge_allowed(merged, *settings, text::parent_path(path), keeps_proxies);
        if (auto* pip = (*settings)["pip"].as_table())
            merge_allowed(merged_pip, *pip, text::parent_path(path), keeps_proxies);
        for (size_t index = 0; const auto line = (*settings)["constraint-dependencies"][index]; ++index) {
            result.constraints.constraints.push_back(read_requirement(line.value_or(std::string()), path));
        }
    }
    const auto files = sys::variable_text("UV_CONSTRAINT");
    for (const auto file : text::words(files))
        result.constraints.includes.push_back({.place = std::string(file), .is_constraints = true});

    const auto strategy = sys::variable("UV_INDEX_STRATEGY")
                              .value_or(merged_pip["index-strategy"].value_or(
                                  merged["index-strategy"].value_or(std::string("first-index"))));
    result.indexes.takes_first = strategy == "first-index";
    if (!merged_pip.empty()) merged.insert("pip", std::move(merged_pip));
    std::ostringstream stream;
    stream << merged;
    result.uv_config = stream.str();
    result.indexes.urls = indexes_of_uv(uv, python, result.uv_config);
    return result;
}

Strings unwanted_uv_variables(bool uses_uvs_settings) {
    auto names = sys::variable_names();
    std::erase_if(names, [&](const std::string& name) {
        const auto matches = [&](const char* pattern) { return text::glob_matches(pattern, name); };
        return !name.starts_with("UV_") || std::ranges::any_of(local_variables, matches) ||
               (uses_uvs_settings && std::ranges::any_of(fetch_variables, matches));
    });
    return names;
}

}  // namespace fa_doctor::installer
