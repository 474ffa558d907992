#include "fa_doctor/commands/machines.hpp"

#include <fmt/core.h>

#include <set>

#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/probe/saved_reports.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::commands {
namespace {

/// What the installed binaries were checked against. If an option changes any of it, those checks no longer apply.
auto software_of(const Environment& node) {
    const auto& torch = node.torch;
    return std::tuple(node.platform, node.glibc ? *node.glibc : Series(), node.python ? node.python->abi().tag() : "",
                      torch ? torch->version.series() : Series(), node.has_cuda_torch() ? *torch->cuda : Series(),
                      torch ? torch->cxx11_abi : std::nullopt);
}

Machines saved_machines(const Strings& files) {
    Machines machines{.provenance = diagnose::Provenance::saved};
    std::vector<ProbeProblem> failed;
    std::set<std::string> names;
    for (const auto& file : files) {
        auto saved = probe::read_report_file(file);
        for (auto& node : saved.nodes) {
            const auto base = node.node.empty() ? file : node.node;
            node.node = base;
            if (names.contains(node.node) && files.size() > 1) node.node = fmt::format("{} ({})", base, file);
            if (names.contains(node.node)) node.node = fmt::format("{} (report {})", base, machines.nodes.size() + 1);
            names.insert(node.node);
            machines.nodes.push_back(std::move(node));
        }
        append(failed, std::move(saved.failed));
    }
    if (!failed.empty()) machines.findings = {diagnose::failed_nodes(failed)};
    return machines;
}

}  // namespace

Environment least_equipped(const std::vector<Environment>& nodes) {
    auto least = nodes.front();
    least.packages.clear();
    for (const auto& node : nodes) {
        if (least.installed) {
            std::erase_if(*least.installed, [&](const auto& entry) { return !node.installed_version(entry.first); });
        }
        if (node.glibc && (!least.glibc || *node.glibc < *least.glibc)) least.glibc = node.glibc;
    }
    return least;
}

Machines find_machines(const MachineOptions& options, const probe::Depth& depth, const Catalog& catalog,
                       Describing describing) {
    Machines machines;
    const bool lacks_torch =
        describing == Describing::python && !options.stated.python_version.empty() && options.stated.torch.empty();
    if (!options.env_files.empty()) {
        if (!options.python.empty()) throw usage_error("--python and --env each name an environment: give one of them");
        machines = saved_machines(options.env_files);
    } else if ((options.stated.describes_machine() || lacks_torch) && options.python.empty()) {
        machines.provenance = diagnose::Provenance::described;
        machines.nodes.emplace_back().origin["platform"] = "derived";
        if (lacks_torch) machines.nodes.front().torch = Fact<Torch>::absent();
    } else {
        machines.nodes.push_back(machines.here.emplace(options.python, depth, catalog).environment);
    }
    for (auto& node : machines.nodes) {
        const auto before = software_of(node);
        probe::apply_stated(options.stated, node, catalog);
        if (software_of(node) == before) continue;
        machines.here.reset();
        node.packages.clear();
        node.shadows.clear();
        node.damage.clear();
        node.transformer_engine.reset();
    }
    return machines;
}

}  // namespace fa_doctor::commands
