#include "fa_doctor/commands/wheels.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/refresh.hpp"
#include "fa_doctor/index/torch_learning.hpp"
#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::commands {

void refuse_file_name(const std::string& argument) {
    const auto ending = text::lower(fs::path(argument).extension().string());
    // Not .yaml or .log, since ruamel.yaml and oslo.log are packages.
    const bool is_named_as_file =
        has(Strings{".txt", ".in", ".toml", ".lock", ".yml", ".json", ".whl"}, ending) || is_library_name(ending);
    if (!is_named_as_file && (ending.empty() || !sys::is_file(argument))) return;
    const auto* instead = ending == ".whl" || is_library_name(ending) ? "`inspect` takes a wheel or a library"
                          : ending == ".json"                         ? "--env takes a saved report"
                          : ending == ".log"                          ? "`explain` takes a log"
                                             : "`install`, `plan` and `download` read it with -r";
    throw usage_error(fmt::format("'{}' is a file's name, not a package's; {}", argument, instead));
}

match::Query make_query(const std::string& requirement, const WheelOptions& options, const Catalog& catalog) {
    refuse_file_name(requirement);
    const auto& packages = catalog.packages;
    const auto& usual = packages.default_package().name;
    const auto parsed = Requirement::parse(requirement.empty() ? usual : requirement);
    if (!parsed || !parsed->url.empty()) {
        throw usage_error(
            fmt::format("'{0}' is not a requirement such as {1}==2.7.4.post1 or '{1}<2.8'", requirement, usual));
    }
    const auto name = packages.real_name(parsed->name);
    const auto* spec = packages.find(name);
    if (name == "torch") throw usage_error("`match` chooses the wheels that go with torch; `plan` chooses torch too");
    if (!packages.publishers_of(name).empty() || options.sources.adds_any()) {
        return {.requirement = {.name = name, .extras = parsed->extras, .specifier = parsed->specifier},
                .official_only = options.official_only,
                .require_hashes = options.require_hashes};
    }
    const auto hint = spec != nullptr ? "" : text::spelling_hint(name, packages.names());
    if (!hint.empty()) throw usage_error(fmt::format("there is no package '{}' here{}", name, hint));
    throw usage_error(fmt::format("no built-in publisher has wheels of {}: add one with --find-links, "
                                  "--extra-index-url or --github. To diagnose it, run",
                                  name))
        .with(make_command(Command::Tool::doctor_alone, {"check", name}));
}

void require_facts_for_matching(const std::vector<Environment>& nodes) {
    for (const auto& node : nodes) {
        if (node.torch && node.torch->cuda.is_unknown()) {
            throw usage_error(
                fmt::format("torch {} does not tell its CUDA: add it as in --torch 2.6.0+cu124, or give --torch-cuda",
                            node.torch->version.str()));
        }
        if (node.problems.empty() && (node.python.is_unknown() || (node.python && node.torch.is_unknown()))) {
            throw input_error(
                fmt::format("{} says nothing of Python or torch: add --python-version and --torch", node.node));
        }
    }
}

Machines machines_to_plan_for(const MachineOptions& options, const Catalog& catalog) {
    auto machines = find_machines(options, {.toolchain = true, .binaries = true, .all_extensions = true}, catalog,
                                  Describing::python);
    require_facts_for_matching(machines.nodes);
    if (!machines.nodes.front().python)
        throw input_error("there is no working Python: name one with --python, or describe one with --python-version");
    return machines;
}

index::IndexFinder local_index_finder(const std::string& stated_python, const index::SourceOptions& sources,
                                      net::Settings& network, const Catalog& catalog) {
    return [stated_python, sources, &network, &catalog] {
        const probe::Machine here(stated_python, {}, catalog);
        return installer::Installer(here.environment, {.sources = sources}, network, catalog).indexes();
    };
}

void keep_up_with_torch(index::Sources& sources, const net::Settings& network, const Catalog& catalog) {
    if (network.offline || !index::load_torch_table(network.cache_folder).is_due) return;
    try {
        const auto& indexes = sources.installer_indexes();
        const auto learnt =
            index::learn_torch_releases(index::in_a_hurry(network), indexes, index::Relearn::if_pypi_has_more, catalog);
        for (const auto& failure : learnt.failures) sys::log_debug(failure);
        index::store_torch_table(network.cache_folder, learnt.releases);
    } catch (const Error& error) {
        sys::log_debug(error.what());
    }
}

}  // namespace fa_doctor::commands
