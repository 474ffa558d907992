#include "fa_doctor/install/uv_settings.hpp"

#include <fmt/core.h>

#include <sstream>

#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/sys/variable_names.hpp"

namespace fa_doctor::install {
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
                                      "constraint-dependencies",
                                      "build-constraint-dependencies"};

constexpr const char* local_variables[] = {"UV_CACHE_DIR", "UV_NO_CACHE", "UV_CONCURRENT_*", "UV_LOCK_TIMEOUT",
                                           "UV_SKIP_WHEEL_FILENAME_CHECK"};
constexpr const char* fetch_variables[] = {
    "UV_INDEX*",         "UV_DEFAULT_INDEX*",   "UV_EXTRA_INDEX_URL", "UV_PROXY_INDEX*",    "UV_FIND_LINKS",
    "UV_*_ENDPOINT_URL", "UV_KEYRING_PROVIDER", "UV_CREDENTIALS_DIR", "UV_EXCLUDE_NEWER",   "UV_NO_BUILD",
    "UV_MALWARE_CHECK*", "UV_NATIVE_TLS",       "UV_SYSTEM_CERTS",    "UV_INSECURE_HOST",   "UV_OFFLINE",
    "UV_HTTP_*",         "UV_REQUEST_TIMEOUT",  "UV_CONSTRAINT",      "UV_BUILD_CONSTRAINT"};

struct SettingsFile {
    std::string path;
    toml::table settings;
};

bool is_on(const char* variable) {
    return has(Strings{"1", "y", "yes", "t", "true", "on"}, text::lower(sys::variable_text(variable)));
}

toml::table read_toml(const std::string& path) {
    const auto contents = sys::read_file(path);
    if (!contents) throw input_error("cannot read uv's settings in " + path);
    try {
        return toml::parse(*contents);
    } catch (const toml::parse_error& error) {
        throw input_error(fmt::format("{}, line {}: {}", path, error.source().begin.line, error.description()));
    }
}

/// The [tool.uv] table of a folder's pyproject.toml. Like uv, this passes over a file that is not valid.
std::optional<toml::table> project_settings(const std::string& folder) {
    if (!sys::is_file(folder + "/pyproject.toml")) return std::nullopt;
    try {
        const auto project = read_toml(folder + "/pyproject.toml");
        if (const auto* settings = project["tool"]["uv"].as_table()) return *settings;
    } catch (const Error& error) {
        sys::log_info(std::string("Leaving out the settings in ") + error.what());
    }
    return std::nullopt;
}

Strings folder_and_parents(const std::string& folder) {
    Strings folders{folder};
    while (folders.back() != "/") folders.push_back(text::parent_path(folders.back()));
    return folders;
}

bool lists_folder(const toml::array* patterns, const std::string& root, const std::string& folder) {
    return patterns != nullptr && std::any_of(patterns->begin(), patterns->end(), [&](const toml::node& pattern) {
               return text::glob_matches(sys::absolute_path(root + "/" + pattern.value_or(std::string())), folder);
           });
}

/// A member of a workspace takes its settings from the workspace's root.
std::string search_start() {
    auto here = sys::absolute_path(sys::variable("UV_PROJECT").value_or("."));
    auto projects = folder_and_parents(here);
    std::erase_if(projects, [](const std::string& folder) { return !sys::is_file(folder + "/pyproject.toml"); });
    if (projects.empty()) return here;
    if (projects.size() > 1) {
        const auto outer = project_settings(projects[1]).value_or(toml::table());
        if (lists_folder(outer["workspace"]["members"].as_array(), projects[1], projects[0]) &&
            !lists_folder(outer["workspace"]["exclude"].as_array(), projects[1], projects[0])) {
            return projects[1];
        }
    }
    return projects[0];
}

std::optional<SettingsFile> nearest_project_file() {
    for (const auto& folder : folder_and_parents(search_start())) {
        if (const auto path = folder + "/uv.toml"; sys::is_file(path)) {
            return SettingsFile{.path = path, .settings = read_toml(path)};
        }
        if (auto settings = project_settings(folder)) {
            return SettingsFile{.path = folder + "/pyproject.toml", .settings = std::move(*settings)};
        }
    }
    return std::nullopt;
}

/// The file that takes precedence comes first.
std::vector<SettingsFile> find_settings_files() {
    std::vector<SettingsFile> files;
    const auto add_first_of = [&](const Strings& paths) {
        const auto found = std::find_if(paths.begin(), paths.end(), sys::is_file);
        if (found != paths.end()) files.push_back({.path = *found, .settings = read_toml(*found)});
    };
    if (const auto named = sys::variable_text("UV_CONFIG_FILE"); !named.empty()) {
        if (!sys::exists(named)) throw input_error("UV_CONFIG_FILE names " + named + ", which does not exist");
        add_first_of({sys::absolute_path(named)});
        return files;
    }
    if (is_on("UV_NO_CONFIG")) return files;
    if (auto project = nearest_project_file()) files.push_back(std::move(*project));
    const auto user_folder = sys::variable_text("XDG_CONFIG_HOME");
    add_first_of({(user_folder.empty() ? sys::variable_text("HOME") + "/.config" : user_folder) + "/uv/uv.toml"});
    if (is_on("UV_NO_SYSTEM_CONFIG")) return files;
    const auto system_folders = sys::variable("XDG_CONFIG_DIRS").value_or("/etc/xdg");
    Strings system_files;
    for (const auto folder : text::split(system_folders, ':')) {
        system_files.push_back(std::string(folder) + "/uv/uv.toml");
    }
    system_files.emplace_back("/etc/uv/uv.toml");
    add_first_of(system_files);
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
        if (!value.starts_with('/') && !value.starts_with('$') && !text::contains(value, "://")) {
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
void merge_allowed(toml::table& merged, toml::table& settings, const std::string& folder, bool own_proxy) {
    for (auto&& [key, value] : settings) {
        const auto name = key.str();
        if (has(place_keys, name)) {
            make_absolute(value, folder);
        } else if (!has(other_keys, name) && (own_proxy || !has(proxy_keys, name))) {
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

/// Variables come before files, and [pip] before the top level. An `explicit` index serves only what names it.
IndexSettings indexes_in(const toml::table& top, const toml::table& pip) {
    IndexSettings indexes;
    const auto take_main = [&](const std::string& address) {
        if (indexes.main.empty()) indexes.main = address;
    };
    // An index may be written as NAME=URL.
    const auto without_name = [](std::string_view word) {
        return std::string(text::contains(text::before(word, "://"), "=") ? text::after(word, "=") : word);
    };
    for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) take_main(without_name(sys::variable_text(name)));
    const auto listed = sys::variable_text("UV_INDEX") + " " + sys::variable_text("UV_EXTRA_INDEX_URL");
    for (const auto word : text::words(listed)) indexes.extra.push_back(without_name(word));
    const toml::array none;
    const auto list = [&](const toml::table& table, const char* key) -> const toml::array& {
        return table[key].is_array() ? *table[key].as_array() : none;
    };
    for (const auto* table : {&pip, &top}) {
        indexes.none = indexes.none || (*table)["no-index"].value_or(false);
        for (const auto& each : list(*table, "index")) {
            const toml::node_view index(each);
            if (index["explicit"].value_or(false)) continue;
            const auto address = index["url"].value_or(std::string());
            index["default"].value_or(false) ? take_main(address) : indexes.extra.push_back(address);
        }
        take_main((*table)["index-url"].value_or(std::string()));
        for (const auto& each : list(*table, "extra-index-url")) indexes.extra.push_back(each.value_or(std::string()));
    }
    return indexes;
}

std::string as_text(const toml::table& settings) {
    std::ostringstream stream;
    stream << settings << '\n';
    return stream.str();
}

}  // namespace

UvSettings read_uv_settings(bool own_proxy) {
    UvSettings result;
    toml::table merged;
    toml::table merged_pip;
    for (auto& [path, settings] : find_settings_files()) {
        merge_allowed(merged, settings, text::parent_path(path), own_proxy);
        if (auto* pip = settings["pip"].as_table()) merge_allowed(merged_pip, *pip, text::parent_path(path), own_proxy);
        if (const auto* constraints = settings["constraint-dependencies"].as_array()) {
            for (const auto& each : *constraints) result.constraints.emplace_back(each.value_or(std::string()), path);
        }
    }
    result.indexes = indexes_in(merged, merged_pip);
    merged.insert("pip", std::move(merged_pip));
    result.toml = as_text(merged);
    toml::table cache;
    for (const char* key : {"cache-dir", "no-cache"}) cache.insert(key, merged[key]);
    result.cache_toml = as_text(cache);
    return result;
}

Strings unwanted_uv_variables(bool fetching) {
    auto names = sys::variable_names();
    std::erase_if(names, [&](const std::string& name) {
        const auto matches = [&](const char* pattern) { return text::glob_matches(pattern, name); };
        return !name.starts_with("UV_") || std::ranges::any_of(local_variables, matches) ||
               (fetching && std::ranges::any_of(fetch_variables, matches));
    });
    return names;
}

}  // namespace fa_doctor::install
