#include "fa_doctor/probe/source_tree.hpp"

#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::probe {
namespace {

/// What follows the first `name =` in the code.
std::string_view after_assignment(std::string_view code, std::string_view name) {
    for (size_t at = code.find(name); at != code.npos && !name.empty(); at = code.find(name, at + 1)) {
        auto rest = text::trim(code.substr(at + name.size()));
        if ((at == 0 || !text::is_word(code[at - 1])) && text::consume(rest, "=") && !rest.starts_with('='))
            return text::trim(rest);
    }
    return {};
}

/// The text, or the texts in the list, that `setup()` is given as this argument, directly or through a constant.
Strings setup_argument(std::string_view code, std::string_view name) {
    auto value = after_assignment(code.substr(std::min(code.rfind("setup("), code.size())), name);
    if (!value.empty() && text::is_word(value.front()))
        value = after_assignment(code, text::take_while(value, text::is_word));
    const bool is_list = text::consume(value, "[");
    Strings texts;
    for (value = text::trim(value, ", \t\r\n"); !value.empty(); value = text::trim(value, ", \t\r\n")) {
        const char first = value.front();
        if (first != '"' && first != '\'' && first != '#') break;
        value.remove_prefix(1);
        const auto content = text::take_field(value, first == '#' ? '\n' : first);
        if (first != '#') texts.emplace_back(content);
        if (!is_list) break;
    }
    return texts;
}

bool imports_torch(std::string_view code) {
    const auto modules = imported_modules(text::replace_all(code, ";", "\n"));
    return std::ranges::any_of(modules, [](const std::string& each) { return text::before(each, ".") == "torch"; });
}

void read_setup_script(std::string_view script, SourceTree& tree) {
    auto& metadata = tree.metadata;
    for (const auto& [field, argument] : {std::pair{&metadata.name, "name"}, {&metadata.version, "version"}}) {
        if (const auto given = setup_argument(script, argument); field->empty() && !given.empty())
            *field = given.front();
    }
    if (metadata.requirements.empty()) metadata.requirements = setup_argument(script, "install_requires");
    append(tree.build_requirements, setup_argument(script, "setup_requires"));
    if (mentions(script, "pkg_resources")) tree.build_requirements.emplace_back("setuptools<81");
    tree.imports_torch = imports_torch(script);
    std::string unindented;
    for (const auto line : text::split(script, '\n'))
        unindented.append(line.empty() || text::is_space(line.front()) ? "" : line).append("\n");
    tree.must_compile = imports_torch(unindented) || mentions(script, "FORCE_CUDA");
    for (const int standard : {20, 17, 14, 11}) {
        if (text::contains(script, "std=c++" + std::to_string(standard))) tree.cxx_standard = standard;
    }
}

void read_project_file(const toml::table& file, SourceTree& tree) {
    const auto texts_in = [](const toml::node* list) {
        Strings texts;
        for (const auto* each : items_of(list)) texts.push_back(each->value_or(std::string()));
        return texts;
    };
    const auto project = file["project"];
    tree.metadata.name = project["name"].value_or(file["tool"]["poetry"]["name"].value_or(tree.metadata.name));
    tree.metadata.version = project["version"].value_or(tree.metadata.version);
    if (project["dependencies"]) tree.metadata.requirements = texts_in(project["dependencies"].node());
    tree.build_requirements = texts_in(file["build-system"]["requires"].node());
    tree.backend = file["build-system"]["build-backend"].value_or(tree.backend);
    tree.backend_path = texts_in(file["build-system"]["backend-path"].node());
}

}  // namespace

SourceTree read_source_tree(const fs::path& folder) {
    return read_source_tree(folder.filename(),
                            [&](const char* file) { return sys::read_file(folder / file).value_or(""); });
}

SourceTree read_source_tree(const std::string& folder_name, const std::function<std::string(const char*)>& read) {
    SourceTree tree{.metadata = Metadata::parse(read("PKG-INFO"))};
    try {
        read_project_file(parse_toml(read("pyproject.toml"), ""), tree);
    } catch (const Error&) {
        tree.build_requirements.clear();  // the build says what is wrong with the file
    }
    const auto script = text::replace_all(read("setup.py"), "\xEF\xBB\xBF", "");
    read_setup_script(script, tree);

    const auto is_unreadable = [](const std::string& line) {
        return !Requirement::parse(line) || text::contains(line, "\n");
    };
    std::erase_if(tree.metadata.requirements, is_unreadable);
    std::erase_if(tree.build_requirements, is_unreadable);
    if (std::erase_if(tree.build_requirements,
                      [](const std::string& line) { return Requirement::parse(line)->name == "torch"; }) > 0)
        tree.imports_torch = true;
    const auto cmake = read("CMakeLists.txt");
    using Language = SourceTree::Language;
    tree.language = mentions(script, "CUDAExtension") || mentions(cmake, "CUDA") ? Language::cuda
                    : text::contains(script, "Extension") || !cmake.empty()      ? Language::cpp
                                                                                 : Language::python;
    const auto name = Requirement::parse(tree.metadata.name);
    tree.metadata.name = name ? name->name : normalize_name(folder_name);
    if (!Version::parse(tree.metadata.version)) tree.metadata.version.clear();
    return tree;
}

}  // namespace fa_doctor::probe
