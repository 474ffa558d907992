#include "fa_doctor/pep/pyproject.hpp"

#include <fmt/core.h>

#include "poetry.hpp"

namespace fa_doctor {
namespace {

class ProjectReader {
public:
    ProjectReader(const toml::table& file, const std::string& name, const ProjectFolder& folder, ProjectParts parts)
        : file_(file), name_(name), folder_(folder), parts_(std::move(parts)) {}

    Pyproject read() {
        const auto project = file_["project"];
        const auto poetry = file_["tool"]["poetry"];
        result_.name = normalize_name(project["name"].value_or(poetry["name"].value_or(std::string())));
        result_.version = project["version"].value_or(std::string());
        const bool opts_out = !file_["tool"]["uv"]["package"].value_or(poetry["package-mode"].value_or(true));
        if (opts_out || folder_.has_setup_script || file_["build-system"] || !project)
            result_.is_package = !opts_out && (folder_.has_setup_script ||
                                               (file_["build-system"] && (project || poetry || file_["tool"]["flit"])));
        read_groups();
        if (parts_.has_main) read_dependencies();
        if (!result_.is_built_to_be_read) require_known("extra", parts_.extras, known_extras_, name_);
        for (auto& listed : listed_) {
            if (listed.requirement.name != result_.name || result_.name.empty()) add_with_sources(std::move(listed));
        }
        list_.build_requirements = requirements_in(file_["build-system"]["requires"].node());
        if (const auto* range = project["requires-python"].node())
            list_.python = read_requirement("python" + text_of(*range), source_of(*range));
        read_uvs_settings();
        return std::move(result_);
    }

private:
    void read_uvs_settings() {
        const auto uv = file_["tool"]["uv"];
        list_.exclude_newer = uv["exclude-newer"].value_or(std::string());
        list_.constraints = requirements_in(uv["constraint-dependencies"].node());
        list_.overrides = requirements_in(uv["override-dependencies"].node());
        for (const auto* index : items_of(uv["index"].node())) {
            const toml::node_view fields(index);
            const auto address = address_of(*index);
            if (fields["name"]) list_.index_names[address] = text_of(*fields["name"].node());
            if (fields["explicit"].value_or(false)) continue;
            if (fields["default"].value_or(false)) {
                list_.index = address;
            } else {
                add_once(fields["format"] == "flat" ? list_.find_links : list_.extra_indexes, address);
            }
        }
        if (const auto* index = uv["index-url"].node(); index != nullptr && list_.index.empty())
            list_.index = place_of(*index);
        for (const auto* index : items_of(uv["extra-index-url"].node()))
            add_once(list_.extra_indexes, place_of(*index));
        for (const auto* links : items_of(uv["find-links"].node())) add_once(list_.find_links, place_of(*links));
        list_.no_index = uv["no-index"].value_or(false);
        list_.takes_first_index =
            uv["index-strategy"].value_or(std::string("first-index")) == "first-index" && !list_.extra_indexes.empty();
    }

    std::string source_of(const toml::node& node) const {
        return node.source().begin ? fmt::format("{}, line {}", name_, node.source().begin.line) : name_;
    }

    std::string text_of(const toml::node& node) const {
        if (!node.is_string()) throw cannot_honour(source_of(node), "a text in quotes is expected here");
        return node.as_string()->get();
    }

    std::string from_folder(const std::string& path) const {
        return text::is_absolute(path) ? path : folder_.path + "/" + path;
    }

    std::vector<ListedRequirement> requirements_in(const toml::node* node) const {
        std::vector<ListedRequirement> found;
        for (const auto* item : items_of(node)) found.push_back(read_requirement(text_of(*item), source_of(*item)));
        return found;
    }

    /// By their normalised names.
    static std::map<std::string, const toml::node*> entries_of(const toml::table* table) {
        std::map<std::string, const toml::node*> entries;
        if (table == nullptr) return entries;
        for (const auto& [key, value] : *table) entries[normalize_name(key.str())] = &value;
        return entries;
    }

    /// An extra or a group may ask for others by the project's own name.
    void add_lines(std::vector<ListedRequirement> lines) {
        for (const auto& listed : lines) {
            if (listed.requirement.name != result_.name) continue;
            for (const auto extra : text::split(listed.requirement.extras, ','))
                add_once(parts_.extras, normalize_name(text::trim(extra)));
        }
        append(listed_, std::move(lines));
    }

    void read_groups() {
        const auto groups = entries_of(file_["dependency-groups"].as_table());
        const auto poetrys = poetry::group_names(file_);
        auto known = poetrys;
        for (const auto& [name, group] : groups) add_once(known, name);
        for (size_t next = 0; next < parts_.groups.size(); ++next) {
            const auto name = parts_.groups[next];
            require_known("group", {name}, known, name_);
            for (const auto* item : items_of(groups.contains(name) ? groups.at(name) : nullptr)) {
                const auto* included = toml::node_view(item)["include-group"].node();
                included != nullptr ? add_once(parts_.groups, normalize_name(text_of(*included)))
                                    : add_lines(requirements_in(item));
            }
        }
        if (std::ranges::find_first_of(parts_.groups, poetrys) != parts_.groups.end())
            add_built_lines(folder_.metadata(poetry::project_of(file_, folder_.path, parts_.groups, false)).value(),
                            "");
    }

    void add_built_lines(const Metadata& metadata, const std::string& extra) {
        for (const auto& line : metadata.requirements) {
            auto listed = read_requirement(line, name_);
            const auto marker = normalize_name(text::replace_all(listed.requirement.marker, "'", "\""));
            if (extra.empty() ? text::contains(marker, "extra ==")
                              : !text::contains(marker, "extra == \"" + extra + "\""))
                continue;
            listed.extra = extra;
            add_lines({std::move(listed)});
        }
    }

    void read_dependencies() {
        const auto project = file_["project"];
        const auto is_dynamic = [&](const char* field) {
            return std::ranges::any_of(items_of(project["dynamic"].node()),
                                       [&](const toml::node* each) { return text_of(*each) == field; });
        };
        const bool is_poetrys = file_["tool"]["poetry"]["dependencies"] && !project["dependencies"];
        const auto files = items_of(file_.at_path("tool.setuptools.dynamic.dependencies.file").node());
        const bool needs_backend = project ? (is_dynamic("dependencies") && files.empty()) ||
                                                 (is_dynamic("optional-dependencies") && !parts_.extras.empty())
                                           : result_.is_package == true;
        const auto own_lines = listed_.size();
        if (!is_poetrys && !needs_backend) {
            for (const auto* item : files)
                list_.includes.push_back({.place = text_of(*item), .source = source_of(*item)});
            add_lines(requirements_in(project["dependencies"].node()));
            result_.declares_dependencies = listed_.size() > own_lines || !files.empty();
            const auto extras = entries_of(project["optional-dependencies"].as_table());
            for (const auto& [name, lines] : extras) known_extras_.push_back(name);
            for (size_t next = 0; next < parts_.extras.size() && extras.contains(parts_.extras[next]); ++next)
                add_lines(requirements_in(extras.at(parts_.extras[next])));
            return;
        }
        const auto metadata = folder_.metadata(is_poetrys ? poetry::project_of(file_, folder_.path, {}, true) : "");
        result_.is_built_to_be_read = !metadata;
        if (!metadata) return;
        if (!is_poetrys) result_.name = metadata->name, result_.version = metadata->version;
        if (!metadata->requires_python.empty())
            list_.python = read_requirement("python" + metadata->requires_python, name_);
        for (const auto& extra : metadata->provides_extras) known_extras_.push_back(normalize_name(extra));
        add_built_lines(*metadata, "");
        result_.declares_dependencies = listed_.size() > own_lines;
        for (size_t next = 0; next < parts_.extras.size(); ++next)
            add_built_lines(*metadata, std::string(parts_.extras[next]));
    }

    std::string place_of(const toml::node& node) const {
        const auto place = text_of(node);
        require_one_line(place, source_of(node));
        return text::contains(place, "://") ? place : from_folder(place);
    }

    std::string address_of(const toml::node& index) const {
        const auto* address = toml::node_view(index)["url"].node();
        if (address == nullptr) throw cannot_honour(source_of(index), "this index has no url");
        return place_of(*address);
    }

    void apply_source(const toml::node& node, ListedRequirement& listed) {
        const toml::node_view source(node);
        const auto field = [&](const char* key) { return source[key] ? text_of(*source[key].node()) : ""; };
        auto& requirement = listed.requirement;
        if (source["index"]) {
            for (const auto* index : items_of(file_.at_path("tool.uv.index").node())) {
                if (toml::node_view(index)["name"] != field("index")) continue;
                listed.index = address_of(*index);
                if (toml::node_view(index)["format"] == "flat") add_once(list_.find_links, listed.index);
                return;
            }
            throw cannot_honour(source_of(node), fmt::format("no [[tool.uv.index]] is called '{}'", field("index")));
        }
        if (source["git"]) {
            const auto revision = field("rev") + field("tag") + field("branch");
            requirement.url = "git+" + field("git") + (revision.empty() ? "" : "@" + revision);
        }
        if (source["url"]) requirement.url = field("url");
        if (source["path"]) requirement.url = from_folder(field("path"));
        const bool is_member = source["workspace"].value_or(false);
        if (is_member) {
            Strings patterns;
            for (const auto* pattern : items_of(file_.at_path("tool.uv.workspace.members").node()))
                patterns.push_back(from_folder(text_of(*pattern)));
            requirement.url = folder_.member(patterns, requirement.name);
        }
        if (requirement.url.empty())
            throw cannot_honour(source_of(node),
                                is_member ? "no member of this project's workspace is called " + requirement.name
                                          : "a source needs a url, path, git, index or workspace");
        if (source["subdirectory"]) requirement.url += "#subdirectory=" + field("subdirectory");
        require_one_line(requirement.url, source_of(node));
        requirement.specifier = {};
        listed.is_editable = source["editable"].value_or(is_member);
    }

    /// A source with a marker makes a second requirement, which holds only there.
    void add_with_sources(ListedRequirement plain) {
        bool is_replaced = false;
        const auto* sources = file_.at_path("tool.uv.sources").as_table();
        for (const auto& [name, value] : sources != nullptr ? *sources : no_sources_) {
            if (normalize_name(name.str()) != plain.requirement.name) continue;
            for (const auto* source : items_of(&value)) {
                const auto is_left_out = [&](const char* key, const Strings& wanted) {
                    const auto* part = toml::node_view(source)[key].node();
                    return part != nullptr && !has(wanted, normalize_name(text_of(*part)));
                };
                if (is_left_out("extra", parts_.extras) || is_left_out("group", parts_.groups)) continue;
                auto listed = plain;
                apply_source(*source, listed);
                const auto marker = toml::node_view(source)["marker"].value_or(std::string());
                auto& own = listed.requirement.marker;
                if (!marker.empty()) own = own.empty() ? marker : fmt::format("({}) and ({})", own, marker);
                require_one_line(own, source_of(*source));
                if (is_replaced && marker.empty())
                    throw cannot_honour(source_of(*source), "this is a second source of " + plain.requirement.name +
                                                                "; ask for only one of their extras or groups");
                is_replaced = is_replaced || marker.empty();
                list_.requirements.push_back(std::move(listed));
            }
        }
        if (!is_replaced) list_.requirements.push_back(std::move(plain));
    }

    const toml::table& file_;
    const toml::table no_sources_;
    const std::string& name_;
    const ProjectFolder& folder_;
    ProjectParts parts_;
    std::vector<ListedRequirement> listed_;  // before their sources are applied
    Strings known_extras_;
    Pyproject result_;
    RequirementList& list_ = result_.list;
};

}  // namespace

Pyproject read_pyproject(std::string_view bytes, const std::string& name, const ProjectFolder& folder,
                         const ProjectParts& parts) {
    auto file = parse_toml(bytes, name);
    poetry::translate_sources(file);
    return ProjectReader(file, name, folder, parts).read();
}

}  // namespace fa_doctor
