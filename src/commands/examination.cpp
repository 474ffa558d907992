#include "fa_doctor/commands/examination.hpp"

#include <fmt/core.h>

#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/explain/causes.hpp"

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
        add_once(names, requirement->name.starts_with("transformer-engine-")
                            ? "transformer-engine"
                            : catalog.packages.real_name(requirement->name));
    }
    return names;
}

}  // namespace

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

Findings examine(const std::vector<Environment>& nodes, const diagnose::Scope& scope, const Catalog& catalog) {
    return diagnose::on_each_node(nodes, [&](const Environment& node) {
        return explain::with_import_causes(diagnose::check_environment(node, scope, catalog), node, catalog);
    });
}

}  // namespace fa_doctor::commands
