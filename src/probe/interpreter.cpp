#include "fa_doctor/probe/interpreter.hpp"

#include <fmt/core.h>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

Python::Kind kind_of(const fs::path& prefix, const fs::path& base_prefix) {
    if (prefix == base_prefix) {
        return sys::is_folder(prefix / "conda-meta") ? Python::Kind::conda : Python::Kind::system;
    }
    const auto settings = "\n" + sys::read_file(prefix / "pyvenv.cfg").value_or("");
    return text::contains(settings, "\nuv =") ? Python::Kind::uv_venv : Python::Kind::venv;
}

std::string uv_project_of(const fs::path& prefix) {
    const fs::path project = prefix.parent_path();
    if (sys::exists(project / "uv.lock")) return project;
    const auto moved = sys::variable_text("UV_PROJECT_ENVIRONMENT");
    return !moved.empty() && sys::absolute_path(moved) == prefix && sys::exists("uv.lock") ? sys::absolute_path(".")
                                                                                           : "";
}

/// Poetry keeps an environment in the project or in its own cache. For one in the cache, the working folder is tried.
std::string poetry_project_of(const fs::path& prefix) {
    const fs::path project = text::contains(prefix.native(), "/pypoetry/virtualenvs/") ? sys::absolute_path(".")
                                                                                       : prefix.parent_path().string();
    return sys::exists(project / "poetry.lock") ? project.string() : "";
}

}  // namespace

std::string Interpreter::package_folder(const std::string& module) const {
    const auto found = modules.find(module);
    return found != modules.end() && found->second.ends_with("/__init__.py")
               ? fs::path(found->second).parent_path().string()
               : "";
}

sys::Invocation python_script(const std::string& executable, const std::string& script, const Strings& arguments) {
    sys::Invocation command{{executable, "-B", "-c", std::string(catalog::built_in_files()["python/" + script])},
                            sys::probe_time_limit()};
    // A portable program starts its embedded Python without the user's own packages.
    if (sys::on_windows && !sys::expand(fs::path(executable).parent_path() / "python*._pth").empty())
        command.arguments.insert(command.arguments.begin() + 1, "-s");
    append(command.arguments, arguments);
    command.variables["PYTHONINSPECT"] = std::nullopt;
    return command;
}

std::vector<std::string_view> answer_fields(std::string_view output) {
    using namespace std::string_view_literals;
    return text::split(text::after(output, "\0fa-doctor\0"sv), '\0');
}

sys::Invocation describe_command(const InterpreterChoice& choice, const Strings& modules) {
    return python_script(choice.path, "describe_interpreter.py", modules);
}

std::optional<Interpreter> read_description(std::string_view output, const InterpreterChoice& choice) {
    const auto fields = answer_fields(output);
    if (!has(fields, "end")) return std::nullopt;
    Interpreter interpreter;
    std::map<std::string_view, std::string> facts;
    for (const auto field : fields) {
        const auto [key, value] = text::cut(field, "=");
        facts[key] = value;
        if (key == "path") add_once(interpreter.path, std::string(value));
        if (key == "site") interpreter.site_folders.emplace_back(value);
        if (key == "suffix") interpreter.extension_suffixes.emplace_back(value);
        if (key == "marker") interpreter.python.markers.emplace(text::cut(value, "="));
        if (key == "module") interpreter.modules.emplace(text::cut(value, "="));
    }
    const auto version = Version::parse(facts["version"]);
    if (!version) return std::nullopt;

    auto& python = interpreter.python;
    // A wrapper script that sets up the search paths is part of the environment, and must start every later Python too.
    const bool sets_paths = facts["python_path"] != sys::variable_text("PYTHONPATH") ||
                            facts["library_path"] != sys::variable_text("LD_LIBRARY_PATH");
    const bool keeps_choice = facts["executable"].empty() || sets_paths || choice.because == "--python";
    python.executable = keeps_choice ? choice.path : facts["executable"];
    python.version = *version;
    python.free_threaded = text::contains(facts["abiflags"], "t");
    python.cpython = facts["implementation"] == "cpython";
    python.chosen_because = choice.because;
    python.prefix = facts["prefix"];
    python.kind = kind_of(python.prefix, facts["base_prefix"]);
    if (!interpreter.site_folders.empty()) python.site_packages = interpreter.site_folders.front();
    python.externally_managed =
        python.prefix == facts["base_prefix"] && sys::exists(fs::path(facts["stdlib"]) / "EXTERNALLY-MANAGED");
    python.uv_project = uv_project_of(python.prefix);
    python.poetry_project = poetry_project_of(python.prefix);

    interpreter.glibc = Series::parse(text::first_dotted_number(facts["glibc"]));
    interpreter.stdlib = facts["stdlib"];
    interpreter.binary = facts["binary"];
    interpreter.base_prefix = facts["base_prefix"];
    interpreter.user_site = facts["user_site"];
    interpreter.library_path = facts["library_path"];
    interpreter.preload = facts["preload"];
    interpreter.python_path = facts["python_path"];
    if (!facts["searches_working_folder"].empty()) interpreter.working_folder = sys::absolute_path(".");
    interpreter.has_headers =
        sys::exists(fs::path(interpreter.base_prefix) /
                    fmt::format("include/python{}{}/Python.h", version->series().str(), facts["abiflags"]));
    python.lacks_headers = sys::on_windows && (!sys::exists(interpreter.base_prefix + "/include/Python.h") ||
                                               sys::expand(interpreter.base_prefix + "/libs/python3*.lib").empty());
    return interpreter;
}

}  // namespace fa_doctor::probe
