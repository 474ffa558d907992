#include "fa_doctor/commands/examination.hpp"

#include <fmt/core.h>

#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/probe/import_targets.hpp"
#include "fa_doctor/probe/import_trial.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::commands {
namespace {

Strings package_names(const Strings& given, const Catalog& catalog) {
    Strings names;
    for (const auto& each : given) {
        refuse_file_name(each);
        const auto requirement = Requirement::parse(each);
        if (!requirement || !requirement->specifier.empty() || !requirement->url.empty()) {
            throw usage_error(
                fmt::format("'{}' is not a package's name; `match` takes a version, and `inspect` a file", each));
        }
        add_once(names, catalog.packages.whole_of(catalog.packages.real_name(requirement->name)));
    }
    return names;
}

}  // namespace

Strings take_paths(Strings& arguments) {
    const auto rest = std::ranges::stable_partition(arguments, [](const std::string& each) {
        const bool is_path =
            each.find_first_of("/\\") != each.npos || each == "." || each == ".." || each.ends_with(".py");
        // A file of another kind is refused as a package's name, with the command that takes it.
        return !is_path || (sys::is_file(each) && !each.ends_with(".py") && fs::path(each).has_extension()) ||
               text::contains(each, "://");
    });
    Strings paths(rest.begin(), rest.end());
    arguments.erase(rest.begin(), rest.end());
    return paths;
}

diagnose::Scope scope_of(const Strings& packages, const Strings& required, bool all_extensions,
                         const Catalog& catalog) {
    diagnose::Scope scope{.named = package_names(packages, catalog),
                          .required = package_names(required, catalog),
                          .is_all_installed = all_extensions};
    if (!scope.named.empty()) scope.named = scope.asked_for();
    return scope;
}

probe::Depth depth_for(const diagnose::Scope& scope) {
    return {.toolchain = true,
            .binaries = true,
            .packages = scope.asked_for(),
            .all_extensions = scope.is_all_installed,
            .suspects = scope.named.empty()};
}

diagnose::Scope fitted_to(diagnose::Scope scope, const std::vector<Environment>& nodes, const Catalog& catalog) {
    const auto& usual = catalog.packages.default_package().name;
    const auto lacks_it = [&](const Environment& node) { return node.installed && !node.installed_version(usual); };
    scope.leaves_out_default =
        scope.is_all_installed && !has(scope.required, usual) && std::ranges::all_of(nodes, lacks_it);
    return scope;
}

Findings import_for_real(const diagnose::Scope& scope, const Strings& paths, const probe::Machine& machine,
                         Environment& environment, const Catalog& catalog) {
    if (!machine.interpreter) return {};
    Findings findings;
    std::vector<ImportTarget> targets;
    auto folder = machine.interpreter->working_folder;
    for (const auto& path : paths) {
        probe::ImportListing listing(path, machine.interpreter->python.executable);
        const auto statements = probe::read_import_statements(listing, machine);
        for (const auto& target : statements.targets) add_once(targets, target);
        folder = statements.folder;
        if (!statements.absent.empty()) findings.push_back(diagnose::absent_modules(path, statements.absent));
        for (const auto& shadow : statements.hidden)
            findings.push_back(diagnose::hidden_by_local_module(shadow, environment, catalog));
    }
    auto names = scope.asked_for();
    if (paths.empty() || !scope.named.empty()) {
        const bool has_default =
            scope.named.empty() || std::ranges::any_of(scope.specs(catalog), &catalog::PackageSpec::always_checked);
        for (const auto& [name, package] : environment.packages) {
            if (environment.torch && (scope.named.empty() || (has_default && catalog.packages.is_always_checked(name))))
                add_once(names, name);
        }
    }
    const bool is_bare = paths.empty() && scope.named.empty();
    for (const auto& name : is_bare&& scope.is_all_installed ? probe::packages_in_use(machine) : Strings())
        add_once(names, name);
    const auto is_examined = [&](const std::string& name) { return environment.package(name) != nullptr; };
    if (paths.empty() && environment.torch && std::ranges::none_of(names, is_examined)) {
        environment.packages["torch"] = {.version = environment.torch->version};
        add_once(names, "torch");
    }
    for (const auto& name : names) targets.push_back({.package = name});
    std::erase_if(targets, [&](const ImportTarget& each) {
        return std::ranges::count(environment.imports, each, &TriedImport::target) > 0;
    });
    probe::run_imports(targets, machine, environment, catalog, folder);
    return findings;
}

Findings examine(const std::vector<Environment>& nodes, const diagnose::Scope& scope, const Catalog& catalog) {
    return diagnose::on_each_node(nodes, [&](const Environment& node) {
        return explain::with_import_causes(diagnose::check_environment(node, scope, catalog), node, catalog);
    });
}

}  // namespace fa_doctor::commands
