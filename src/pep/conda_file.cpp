#include <fmt/core.h>
#include <yaml.h>

#include <memory>

#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/util/encoding.hpp"

namespace fa_doctor {
namespace {

/// "conda-forge::pytorch=2.0.1=py3.10_cuda11.7_0", or the same with blanks.
struct CondaSpec {
    explicit CondaSpec(std::string_view written) {
        const auto whole = text::lower(text::contains(written, "::") ? text::after(written, "::") : written);
        auto rest = text::trim(text::before(whole, "["));
        name = text::take_while(rest, [](char c) { return text::is_word(c) || c == '-' || c == '.'; });
        // A blank or an equals sign after a version starts the build.
        size_t end = 0;
        const auto follows_version = [&] { return end > 0 && (text::is_alnum(rest[end - 1]) || rest[end - 1] == '*'); };
        while (end < rest.size() && (!follows_version() || (rest[end] != '=' && rest[end] != ' '))) ++end;
        versions = text::replace_all(rest.substr(0, end), " ", "");
        build = rest.substr(end);
    }

    std::string_view number() const { return text::trim(text::first_dotted_number(versions), "."); }
    bool is_range() const { return versions.find_first_of("<>!~,|") != versions.npos; }

    /// In pip's words. conda's `=2.5` takes every 2.5.x.
    std::string range() const {
        if (is_range() || number().empty()) return is_range() ? versions : "";
        const bool is_exact =
            std::ranges::count(number(), '.') > 1 || (versions.starts_with("==") && !versions.ends_with('*'));
        return fmt::format("=={}{}", number(), is_exact ? "" : ".*");
    }

    std::string name;
    std::string versions;
    std::string build;
};

class CondaFileReader {
public:
    CondaFileReader(yaml_document_t& document, const std::string& name) : document_(document), name_(name) {}

    RequirementList read(const VariableLookup& variable) {
        const auto* root = yaml_document_get_root_node(&document_);
        const auto* dependencies = value_of(root, "dependencies");
        if (dependencies == nullptr)
            throw cannot_honour(name_, "it has no `dependencies`, so it is no conda environment");
        std::string pip_lines;
        size_t lines = 0;
        for (const auto* entry : entries_of(dependencies)) {
            for (const auto* line : entries_of(value_of(entry, "pip"))) {
                // Each stands on the line that it has in the file, so that an error names that.
                for (; lines < line->start_mark.line; ++lines) pip_lines += '\n';
                pip_lines += text_of(line) + '\n';
                ++lines;
            }
        }
        list_ = read_requirements_text(pip_lines, name_, variable);
        list_.conda.source = name_;
        for (const auto* channel : entries_of(value_of(root, "channels")))
            list_.conda.channels.push_back(text_of(channel));
        for (const auto* entry : entries_of(dependencies)) {
            if (value_of(entry, "pip") != nullptr || value_of(entry, "sel(osx)") != nullptr ||
                value_of(entry, "sel(win)") != nullptr)
                continue;
            const auto* selected = value_of(entry, "sel(linux)");
            if (selected == nullptr) selected = value_of(entry, "sel(unix)");
            add_conda_line(selected != nullptr ? selected : entry);
        }
        return std::move(list_);
    }

private:
    std::string source_of(const yaml_node_t* node) const {
        return fmt::format("{}, line {}", name_, node->start_mark.line + 1);
    }

    std::string text_of(const yaml_node_t* node) const {
        if (node->type != YAML_SCALAR_NODE) throw cannot_honour(source_of(node), "a package is expected here");
        const std::string value(node->data.scalar.value, node->data.scalar.value + node->data.scalar.length);
        require_one_line(text::trim(value), source_of(node));
        return std::string(text::trim(value));
    }

    const yaml_node_t* value_of(const yaml_node_t* node, std::string_view key) const {
        if (node == nullptr || node->type != YAML_MAPPING_NODE) return nullptr;
        for (const auto* pair = node->data.mapping.pairs.start; pair != node->data.mapping.pairs.top; ++pair) {
            if (text::lower(text_of(yaml_document_get_node(&document_, pair->key))) == key)
                return yaml_document_get_node(&document_, pair->value);
        }
        return nullptr;
    }

    std::vector<const yaml_node_t*> entries_of(const yaml_node_t* node) const {
        std::vector<const yaml_node_t*> entries;
        if (node == nullptr || (node->type == YAML_SCALAR_NODE && text_of(node).empty())) return entries;
        if (node->type != YAML_SEQUENCE_NODE) throw cannot_honour(source_of(node), "a list is expected here");
        for (const auto* item = node->data.sequence.items.start; item != node->data.sequence.items.top; ++item)
            entries.push_back(yaml_document_get_node(&document_, *item));
        return entries;
    }

    void add_conda_line(const yaml_node_t* node) {
        const auto written = text_of(node);
        const auto source = source_of(node);
        const CondaSpec spec(written);
        const auto& name = spec.name;
        if (written.empty() || has(Strings{"pip", "pytorch-mutex"}, name)) return;
        if (name.empty() || name.starts_with('-'))
            throw cannot_honour(source, fmt::format("'{}' is not a conda package", text::shortened(written, 200)));
        const bool is_torch = has(Strings{"pytorch", "pytorch-gpu", "pytorch-cpu"}, name);
        if (name == "python") {
            // The patch release of an exported environment is an accident.
            const auto series = spec.is_range() ? std::nullopt : Series::parse(spec.number());
            const bool has_minor = series && text::contains(spec.number(), ".");
            list_.python =
                read_requirement("python" + (has_minor ? "==" + series->str() + ".*" : spec.range()), source);
        } else if (is_torch || name == "torchvision" || name == "torchaudio") {
            list_.requirements.push_back(read_requirement((is_torch ? "torch" : name) + spec.range(), source));
            list_.is_cpu_only = list_.is_cpu_only || (is_torch && text::contains(name + spec.build, "cpu"));
            const auto cuda = text::first_dotted_number(text::after(spec.build, "cuda"));
            if (is_torch && !list_.cuda && text::contains(cuda, ".")) list_.cuda = Series::parse(cuda);
        } else if (has(Strings{"pytorch-cuda", "cudatoolkit", "cuda-version"}, name)) {
            if (!spec.is_range() && (name == "pytorch-cuda" || !list_.cuda)) list_.cuda = Series::parse(spec.number());
        } else if (name == "cpuonly") {
            list_.is_cpu_only = true;
        } else {
            list_.conda.specs.emplace_back(name, written);
        }
    }

    yaml_document_t& document_;
    const std::string& name_;
    RequirementList list_;
};

}  // namespace

RequirementList read_conda_file(std::string_view bytes, const std::string& name, const VariableLookup& variable) {
    // LibYAML takes time that grows with the square of the nesting.
    constexpr int most_brackets = 5000;
    const std::string contents(TextDecoder().decode(bytes));
    if (std::ranges::count(contents, '[') + std::ranges::count(contents, '{') > most_brackets)
        throw cannot_honour(name, "it has more than 5,000 brackets");
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> parser_guard(&parser, yaml_parser_delete);
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(contents.data()), contents.size());
    yaml_document_t document;
    if (yaml_parser_load(&parser, &document) == 0)
        throw cannot_honour(fmt::format("{}, line {}", name, parser.problem_mark.line + 1),
                            fmt::format("it is not YAML: {}", parser.problem != nullptr ? parser.problem : ""));
    const std::unique_ptr<yaml_document_t, void (*)(yaml_document_t*)> document_guard(&document, yaml_document_delete);
    return CondaFileReader(document, name).read(variable);
}

}  // namespace fa_doctor
