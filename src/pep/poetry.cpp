#include "poetry.hpp"

#include <sstream>

namespace fa_doctor::poetry {
namespace {

/// By group; the project's own are under "".
std::vector<std::pair<std::string, const toml::table*>> dependency_tables(const toml::table& file) {
    const auto poetry = file["tool"]["poetry"];
    std::vector<std::pair<std::string, const toml::table*>> tables{{"", poetry["dependencies"].as_table()},
                                                                   {"dev", poetry["dev-dependencies"].as_table()}};
    if (const auto* groups = poetry["group"].as_table()) {
        for (const auto& [name, group] : *groups)
            tables.emplace_back(normalize_name(name.str()), toml::node_view(group)["dependencies"].as_table());
    }
    std::erase_if(tables, [](const auto& each) { return each.second == nullptr; });
    return tables;
}

void make_paths_absolute(toml::node& dependency, const std::string& folder) {
    if (auto* choices = dependency.as_array()) {
        for (auto& each : *choices) make_paths_absolute(each, folder);
    } else if (auto* path = toml::node_view(dependency)["path"].as_string();
               path != nullptr && !text::is_absolute(path->get())) {
        path->get().insert(0, folder + "/");
    }
}

}  // namespace

Strings group_names(const toml::table& file) {
    Strings names;
    for (const auto& [name, table] : dependency_tables(file)) {
        if (!name.empty()) add_once(names, name);
    }
    return names;
}

std::string project_of(const toml::table& file, const std::string& folder, const Strings& groups, bool with_main) {
    toml::table dependencies;
    for (const auto& [group, table] : dependency_tables(file)) {
        if (group.empty() ? !with_main : !has(groups, group)) continue;
        for (const auto& [name, value] : *table)
            make_paths_absolute(dependencies.insert(name, value).first->second, folder);
    }
    toml::table poetry{{"name", "project"},
                       {"version", "0"},
                       {"description", ""},
                       {"authors", toml::array()},
                       {"dependencies", dependencies}};
    if (const auto* extras = file["tool"]["poetry"]["extras"].as_table(); extras != nullptr && with_main)
        poetry.insert("extras", *extras);
    std::ostringstream stream;
    stream << toml::table{{"build-system", toml::table{{"requires", toml::array{"poetry-core"}},
                                                       {"build-backend", "poetry.core.masonry.api"}}},
                          {"tool", toml::table{{"poetry", poetry}}}};
    return stream.str();
}

void translate_sources(toml::table& file) {
    toml::array indexes;
    for (const auto* node : items_of(file["tool"]["poetry"]["source"].node())) {
        const toml::node_view source(node);
        const auto priority =
            source["priority"].value_or(std::string(source["secondary"].value_or(false) ? "secondary" : "primary"));
        // uv cannot ask an index after PyPI, so such a one serves only the packages that name it.
        if (source["url"])
            indexes.push_back(toml::table{{"name", source["name"].value_or(std::string())},
                                          {"url", source["url"].value_or(std::string())},
                                          {"explicit", priority != "primary" && priority != "default"}});
    }
    toml::table sources;
    for (const auto& [group, table] : dependency_tables(file)) {
        for (const auto& [name, value] : *table) {
            for (const auto* node : items_of(&value)) {
                const toml::node_view choice(node);
                const auto index = choice["source"].value_or(std::string("pypi"));
                if (text::lower(index) == "pypi") continue;
                const auto platform = choice["platform"].value_or(std::string());
                toml::table source{{"index", index},
                                   {"marker", choice["markers"].value_or(
                                                  platform.empty() ? "" : "sys_platform == '" + platform + "'")}};
                if (!group.empty()) source.insert("group", group);
                sources.emplace<toml::array>(name).first->second.as_array()->push_back(source);
            }
        }
    }
    if (!indexes.empty()) file["tool"].as_table()->insert("uv", toml::table{{"index", indexes}, {"sources", sources}});
}

}  // namespace fa_doctor::poetry
