#include "fa_doctor/probe/import_targets.hpp"

#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/probe/extensions.hpp"
#include "fa_doctor/probe/owners.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::probe {
namespace {

/// Careless wheels put these into site-packages beside the package itself.
bool is_stray(const std::string& module) {
    return module.starts_with("__") || has(Strings{"setup", "conftest", "docs", "doc", "examples", "example", "scripts",
                                                   "benchmarks", "benchmark", "tools", "demo", "build"},
                                           module);
}

/// Whether a local module that hides an installed one could give `name`.
bool gives(const Shadow& local, std::string_view name, const Interpreter& interpreter) {
    const auto code = sys::read_file(local.path).value_or("");
    return name.empty() || mentions(code, name) || text::contains(code, "import *") || mentions(code, "__getattr__") ||
           !module_file_in(fs::path(local.path).parent_path(), std::string(name), interpreter).empty();
}

/// Research code often declares no dependency at all.
bool imports_torch_undeclared(const Distribution& distribution) {
    if (!distribution.metadata.requirements.empty()) return false;
    return std::ranges::any_of(top_level_modules(distribution.files()), [&](const std::string& top) {
        const auto imported =
            imported_modules(sys::read_file(fs::path(distribution.root) / top / "__init__.py").value_or(""));
        return has(imported, "torch") || has(imported, "numpy");
    });
}

sys::Invocation listing_command(const std::string& path, const std::string& python) {
    if (!sys::exists(path)) throw input_error(path + ": no such file or folder");
    auto command = python_script(python, "list_imports.py", {sys::absolute_path(path)});
    command.time_limit = 0;  // its answer may be wanted only after a build of hours
    return command;
}

}  // namespace

Strings packages_in_use(const Machine& machine) {
    const auto users = dependents_of({"torch", "numpy"}, machine.needs);
    Strings packages;
    for (const auto& each : machine.distributions) {
        const auto& name = each.metadata.name;
        // Some, such as torchao and wandb, name torch or NumPy only in an extra.
        const bool is_user = has(users, name) || name.starts_with("torch") || each.metadata.names("torch") ||
                             each.metadata.names("numpy");
        if (find_distribution(machine.distributions, name) != &each || each.is_editable()) continue;
        const bool is_wanted =
            sys::exists(fs::path(each.metadata_path) / "REQUESTED") || dependencies_on(name, machine.needs).empty();
        if (is_wanted && (is_user || imports_torch_undeclared(each))) packages.push_back(name);
    }
    return packages;
}

Strings modules_that_prove(const std::string& package, const Machine& machine, const Environment& environment,
                           const Catalog& catalog) {
    const auto* distribution = find_distribution(machine.distributions, package);
    const auto* examined = environment.package(package);
    if (package == "torch" || (distribution == nullptr && examined == nullptr)) return {};
    if (has(TransformerEngine::parts(), package) && examined == nullptr) {
        const bool has_extension = environment.transformer_engine && environment.transformer_engine->torch_extension;
        return {"torch", has_extension ? "transformer_engine.pytorch" : "transformer_engine.common"};
    }
    const auto* spec =
        catalog.packages.find(package, examined != nullptr ? examined->version : distribution->version());
    Strings modules;
    if (examined != nullptr) {
        modules = spec != nullptr && !spec->modules.empty() ? spec->modules : examined->modules;
    } else if (const auto files = distribution->files(); !top_level_modules(files).empty()) {
        modules = key_modules(package, files, catalog);
        std::erase_if(modules,
                      [&](const std::string& module) { return is_stray(module) && normalize_name(module) != package; });
    }
    if (spec == nullptr || modules.empty() || !environment.torch) return modules;
    const std::string top(text::before(modules.front(), "."));
    for (const auto& name : spec->lazy_names) modules.push_back(top + ":" + name + "?");
    return modules;
}

ImportListing::ImportListing(const std::string& path, const std::string& python)
    : path_(path), child_(listing_command(path, python)) {}

const std::vector<std::pair<std::string, std::string>>& ImportListing::answers() {
    if (answers_) return *answers_;
    const auto outcome = child_.wait();
    answers_.emplace();
    if (!outcome.ok())
        throw input_error("cannot read the imports of " + path_ + ": " + std::string(text::last_line(outcome.err)));
    for (const auto field : answer_fields(outcome.out)) {
        const auto& [kind, value] = answers_->emplace_back(text::cut(field, "="));
        if (kind == "skipped") sys::log_info("Passing over " + value);
    }
    return *answers_;
}

ImportStatements read_import_statements(ImportListing& listing, const Machine& machine) {
    const auto& interpreter = *machine.interpreter;
    const Owners owners(machine.distributions);
    ImportStatements statements;
    std::map<std::string, Strings> by_package;
    for (const auto& [kind, value] : listing.answers()) {
        if (kind == "folder") statements.folder = fs::path(value);
        if (kind != "import" && kind != "local" && kind != "either") continue;
        const auto [module, name] = text::cut(value, ":");
        const std::string top(text::before(module, "."));
        const auto* owner = owners.of_module(std::string(module) + (name.empty() ? "" : ".") + std::string(name));
        if (kind == "local") {
            auto shadow = owner != nullptr ? find_hiding_copy(top, statements.folder, interpreter) : std::nullopt;
            if (!shadow ||
                gives(*shadow, module == top ? name : text::before(text::after(module, "."), "."), interpreter))
                continue;
            shadow->package = owner->metadata.name;
            statements.hidden.push_back(std::move(*shadow));
        } else if (owner != nullptr) {
            add_once(by_package[owner->metadata.name], value);
        } else if (kind == "import" && std::ranges::none_of(interpreter.path, [&](const fs::path& folder) {
                       return sys::is_folder(folder / top) || !module_file_in(folder, top, interpreter).empty();
                   })) {
            add_once(statements.absent, top);
        }
    }
    for (auto& [package, modules] : by_package)
        statements.targets.push_back({.package = package, .modules = std::move(modules)});
    return statements;
}

}  // namespace fa_doctor::probe
