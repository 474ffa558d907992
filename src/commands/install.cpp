#include <fmt/core.h>

#include "fa_doctor/commands/arguments.hpp"
#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/commands/setup.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/weighing.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/transaction/origin.hpp"
#include "fa_doctor/transaction/recovery.hpp"

namespace fa_doctor::commands {
namespace {

/// `install --recover`. With torch half gone, the target may not be the folder that has the journal, so both are tried.
void recover_only(const InstallRequest& request, const Catalog& catalog, Result& result) {
    if (!request.requirements.arguments.empty() || !request.requirements.files.empty())
        throw usage_error("--recover installs nothing, so it takes no package or wheel");
    const probe::Machine machine(request.machine.python, {}, catalog);
    if (!machine.interpreter) throw input_error("there is no working Python to recover; name one with --python");
    Strings journals{transaction::find_target(machine).journal()};
    if (const auto& seen = machine.environment.unfinished_install; !seen.empty()) {
        add_once(journals, sys::real_path(seen));
    }
    Recovery recovery;
    for (const auto& journal : journals) {
        if (request.policy.dry_run) {
            if (sys::exists(journal)) recovery.waiting_journal = journal;
            continue;
        }
        const auto lock = transaction::lock_environment(text::parent_path(journal));
        recovery.done = transaction::recover(journal).value_or(recovery.done);
        result.changed = !recovery.done.empty();
    }
    result.ending = recovery;
}

/// Whether `pip freeze` would give the very wheel that the item names.
bool is_installed_wheel(const plan::RequestItem& item, const probe::Machine& machine) {
    const auto* installed = probe::find_distribution(machine.distributions, item.package());
    return installed != nullptr && item.wheel && transaction::is_installed_from(*installed, *item.wheel);
}

/// Applies the options to each requirement, and replaces an installed copy that is known not to work.
plan::Request with_options_and_repairs(plan::Request request, const InstallRequest& options, const Machines& machines,
                                       const Findings& faults, const Catalog& catalog) {
    const auto& environment = machines.nodes.front();
    const bool compiles_all = options.from_source && request.packages.size() == 1;
    for (auto& item : request.packages) {
        const auto name = item.package();
        const auto* spec = catalog.packages.find(name);
        if (compiles_all && item.requirement.url.empty() && spec != nullptr && !spec->build.on_pypi) {
            if (spec->build.source.empty() || !item.requirement.specifier.empty())
                throw usage_error(
                    fmt::format("{} has no source package on PyPI: name {}", name,
                                spec->build.source.empty() ? spec->build.source_place : spec->build.source));
            item.requirement.url = spec->build.source;
        }
        if (compiles_all && item.wheel)
            throw input_error(item.wheel->name.filename() + " is not a source folder or archive");
        if (options.from_source)
            item.compile =
                std::max(item.compile, compiles_all ? plan::Compile::always : plan::Compile::if_no_wheel_fits);
        if (name == "torch") continue;
        for (const auto& fault : faults) {
            const auto repairs =
                fault.package == name ? plan::request_for(fault, {}, environment, catalog) : plan::Request();
            const auto* repair = repairs.find(name);
            if (repair != nullptr && !repair->is_optional) item.reinstall = std::max(item.reinstall, repair->reinstall);
        }
        if (options.policy.reinstall) item.reinstall = plan::Reinstall::always;
        if (options.policy.reinstall && !item.requirement.url.empty() && !item.wheel) item.avoids_cache = true;
        if (compiles_all) item.is_project = false;
        if (item.reinstall == plan::Reinstall::never && is_installed_wheel(item, *machines.here)) {
            item.requirement.url.clear();
            item.requirement.specifier = {};
        }
    }
    return request;
}

void install_requirements(const InstallRequest& options, const Catalog& catalog, Result& result) {
    const auto given = or_default_package(options.requirements, catalog);
    auto network = options.network;
    auto list = read_arguments(given, options.machine, options.wheels, network, catalog, options.policy.installer);
    const LockedEnvironment locked(options.machine, options.policy.dry_run, catalog);
    locked.recover(result);

    probe::Depth depth{.toolchain = true, .binaries = true, .all_extensions = true, .suspects = true};
    for (const auto& listed : list.requirements) {
        if (const auto name = catalog.packages.real_name(listed.requirement.name); catalog.packages.has_wheels(name))
            add_once(depth.packages, name);
    }
    auto machines = find_machines(options.machine, depth, catalog);
    result.nodes = machines.nodes;
    const auto as_typed = [&](bool with_change_torch) {
        auto words = install_words(given, with_change_torch);
        if (options.policy.upgrade) words.emplace_back("--upgrade");
        if (options.policy.reinstall) words.emplace_back("--reinstall");
        if (options.policy.force) words.emplace_back("--force");
        if (options.from_source) words.emplace_back("--from-source");
        return words;
    };
    transaction::Recorder recorder(as_typed(given.change_torch));
    Pipeline pipeline(machines, std::move(list),
                      {.machine = options.machine,
                       .wheels = options.wheels,
                       .network = network,
                       .policy = options.policy,
                       .from_source = options.from_source,
                       .reads_settings = locked.target.has_value(),
                       .locked = &locked,
                       .recorder = &recorder},
                      catalog);
    if (!locked.target)
        return pipeline.report({.findings = diagnose::check_plan_prerequisites(machines.nodes.front(), {}, catalog)},
                               result);

    const auto diagnose = [&](const Environment& node) {
        return examine({node}, {.is_all_installed = true, .leaves_out_default = true}, catalog);
    };
    const auto faults = diagnose(machines.nodes.front());
    const auto request = with_options_and_repairs(pipeline.request(), options, machines, faults, catalog);
    const auto show = [&](const Progress& planned) {
        pipeline.report(planned, result);  // in case the work ends in an error
        return true;
    };
    auto progress = set_up(request, {.policy = pipeline.torch_policy(request, given.change_torch)},
                           {.depth = depth, .faults = faults, .diagnose = diagnose, .agree = show}, pipeline,
                           *machines.here, catalog, result);
    if (progress.after)
        append(progress.findings,
               diagnose::about_installed(diagnose(*progress.after), progress.plan.steps, progress.findings));
    pipeline.report(progress, result);
    if (progress.kind == PlanEnding::Kind::needs_other_torch)
        std::get<PlanEnding>(result.ending).next = make_command(Command::Tool::doctor, as_typed(true));
    const auto& selection = progress.resolved.selection;
    std::get<PlanEnding>(result.ending).may_search = std::ranges::any_of(
        selection.ordinary,
        [](const plan::RequestItem& each) { return each.is_direct && !each.locked && each.hashes.empty(); });
    if (!(selection.wheels.empty() && selection.unmet.empty()) && !options.wheels.sources.no_publishers)
        keep_up_with_torch(pipeline.sources().sources, pipeline.network(), catalog);
}

}  // namespace

void run(const InstallRequest& request, const Catalog& catalog, Result& result) {
    with_recovery_hint(request.machine, result,
                       [&] { (request.recover ? recover_only : install_requirements)(request, catalog, result); });
}

}  // namespace fa_doctor::commands
