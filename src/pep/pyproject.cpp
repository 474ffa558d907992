#include <fmt/core.h>

#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/util/encoding.hpp"

namespace fa_doctor {
namespace {

class ProjectReader {
public:
    ProjectReader(const toml::table& file, const std::string& name, const std::string& folder)
        : file_(file), name_(name), folder_(folder) {}

    RequirementList read() {
        const auto project = file_["project"];
        const auto uv = file_["tool"]["uv"];
        if (!project["dependencies"]) read_dynamic_dependencies();
        for (auto& listed : requirements_in(project["dependencies"].node())) add_with_sources(std::move(listed));
        list_.constraints = requirements_in(uv["constraint-dependencies"].node());
        list_.overrides = requirements_in(uv["override-dependencies"].node());
        if (const auto* range = project["requires-python"].node()) {
            list_.python = read_requirement("python" + text_of(*range), source_of(*range));
        }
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
        return std::move(list_);
    }

private:
    std::string source_of(const toml::node& node) const {
        return fmt::format("{}, line {}", name_, node.source().begin.line);
    }

    std::string text_of(const toml::node& node) const {
        if (!node.is_string()) throw cannot_honour(source_of(node), "a text in quotes is expected here");
        return node.as_string()->get();
    }

    /// A lone value counts as a list of one.
    static std::vector<const toml::node*> items_of(const toml::node* node) {
        std::vector<const toml::node*> items;
        if (node == nullptr) return items;
        if (!node->is_array()) return {node};
        for (const auto& item : *node->as_array()) items.push_back(&item);
        return items;
    }

    std::string from_folder(const std::string& path) const {
        return path.starts_with('/') ? path : folder_ + "/" + path;
    }

    std::vector<ListedRequirement> requirements_in(const toml::node* node) const {
        std::vector<ListedRequirement> found;
        for (const auto* item : items_of(node)) found.push_back(read_requirement(text_of(*item), source_of(*item)));
        return found;
    }

    void read_dynamic_dependencies() {
        for (const auto* item : items_of(file_.at_path("tool.setuptools.dynamic.dependencies.file").node())) {
            list_.includes.push_back({.place = text_of(*item), .source = source_of(*item)});
        }
        if (!list_.includes.empty()) return;
        if (const auto* poetry = file_.at_path("tool.poetry.dependencies").node()) {
            throw cannot_honour(
                source_of(*poetry),
                "Poetry's own table of dependencies is not supported; give the output of `poetry export`");
        }
        if (!file_["project"]) throw cannot_honour(name_, "it has no [project] table");
        for (const auto* item : items_of(file_["project"]["dynamic"].node())) {
            if (text_of(*item) != "dependencies") continue;
            throw cannot_honour(source_of(*item),
                                "only a build of the project tells its dependencies; give its folder as a requirement");
        }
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
        if (requirement.url.empty())
            throw cannot_honour(source_of(node), "only a url, path, git or index source is supported");
        if (source["subdirectory"]) requirement.url += "#subdirectory=" + field("subdirectory");
        require_one_line(requirement.url, source_of(node));
        requirement.specifier = {};
        listed.is_editable = source["editable"].value_or(false);
    }

    /// A source with a marker makes a second requirement, which holds only there.
    void add_with_sources(ListedRequirement plain) {
        bool is_replaced = false;
        const auto* sources = file_.at_path("tool.uv.sources").as_table();
        for (const auto& [name, value] : sources != nullptr ? *sources : no_sources_) {
            if (normalize_name(name.str()) != plain.requirement.name) continue;
            for (const auto* source : items_of(&value)) {
                // Extras and groups are not installed, and neither are their sources used.
                if (toml::node_view(source)["extra"] || toml::node_view(source)["group"]) continue;
                auto listed = plain;
                apply_source(*source, listed);
                const auto marker = toml::node_view(source)["marker"].value_or(std::string());
                auto& own = listed.requirement.marker;
                if (!marker.empty()) own = own.empty() ? marker : fmt::format("({}) and ({})", own, marker);
                is_replaced = is_replaced || marker.empty();
                list_.requirements.push_back(std::move(listed));
            }
        }
        if (!is_replaced) list_.requirements.push_back(std::move(plain));
    }

    const toml::table& file_;
    const toml::table no_sources_;
    const std::string& name_;
    const std::string& folder_;
    RequirementList list_;
};

}  // namespace

RequirementList read_pyproject(std::string_view bytes, const std::string& name, const std::string& folder) {
    try {
        TextDecoder decoder;
        return ProjectReader(toml::parse(decoder.decode(bytes)), name, folder).read();
    } catch (const toml::parse_error& error) {
        throw cannot_honour(fmt::format("{}, line {}", name, error.source().begin.line),
                            std::string(error.description()));
    }
}

}  // namespace fa_doctor
