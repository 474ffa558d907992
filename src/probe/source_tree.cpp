#include "fa_doctor/probe/source_tree.hpp"

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::probe {
namespace {

/// The name that `setup(name=...)` is given, as a text or through a constant at the top level.
std::string_view name_in_setup_script(std::string_view code) {
    auto call = code.substr(std::min(code.rfind("setup("), code.size()));
    do {
        call = text::trim(text::after(call, "name"));
    } while (!call.empty() && !text::consume(call, "="));
    call = text::trim(call);
    if (call.starts_with('"') || call.starts_with('\'')) return text::before(call.substr(1), call.substr(0, 1));
    const auto constant = text::take_while(call, text::is_word);
    return constant.empty() ? constant : assigned_value(code, constant);
}

std::string name_in_pyproject(std::string_view contents) {
    try {
        return toml::parse(contents)["project"]["name"].value_or("");
    } catch (const toml::parse_error&) {
        return "";  // the build says what is wrong with the file
    }
}

}  // namespace

std::string package_of_source(const fs::path& path) {
    const auto read = [&](const char* file) { return sys::read_file(path / file).value_or(""); };
    const auto script = read("setup.py");
    const auto file_name = path.filename().string();
    for (const auto& name : Strings{Metadata::parse(read("PKG-INFO")).name, name_in_pyproject(read("pyproject.toml")),
                                    std::string(name_in_setup_script(script))}) {
        if (const auto parsed = Requirement::parse(name)) return parsed->name;
    }
    // A source release is called NAME-VERSION.tar.gz.
    return normalize_name(sys::is_folder(path) ? file_name : file_name.substr(0, file_name.rfind('-')));
}

}  // namespace fa_doctor::probe
