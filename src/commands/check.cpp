#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/examination.hpp"
#include "fa_doctor/commands/history.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/history.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/plan/next_step.hpp"
#include "fa_doctor/transaction/recorder.hpp"

namespace fa_doctor::commands {
namespace {

Findings run_trials(Machines& machines, const diagnose::Scope& scope, const Strings& paths, const Catalog& catalog) {
    if (!machines.here) throw usage_error("--run imports for real, so it needs this machine, not a described one");
    auto& node = machines.nodes.front();
    if (!scope.named.empty() && std::ranges::none_of(scope.specs(catalog), &catalog::PackageSpec::always_checked)) {
        std::erase_if(node.packages,
                      [&](const auto& entry) { return catalog.packages.is_always_checked(entry.first); });
    }
    return import_for_real(scope, paths, *machines.here, node, catalog);
}

plan::NextStep real_import(const CheckRequest& request, const diagnose::Scope& scope) {
    Strings words{"check"};
    append(words, scope.named);
    append(words, request.all_extensions ? Strings{"--all", "--run"} : Strings{"--run"});
    return plan::next_command("to be sure, import for real", make_command(Command::Tool::doctor, words));
}

/// Scripts read `match` from `check --all --json` whether or not the default package is installed.
QuietSearch search_for_default(const CheckRequest& request, const std::vector<Environment>& nodes,
                               index::Sources& sources, const Catalog& catalog) {
    const auto query = make_query("", request.wheels, catalog);
    sources.refresh({query.package()}, index::Refresh::added_only);
    const auto wheels = sources.supply();
    auto choice = match::choose(wheels, nodes, query, catalog);
    auto advice = plan::advise({}, {.nodes = nodes, .catalog = catalog, .wheels = wheels, .choice = &choice});
    return {.choice = std::move(choice), .suggestions = std::move(advice.suggestions)};
}

}  // namespace

void run(const CheckRequest& request, const Catalog& catalog, Result& result) {
    result.as_annotations = request.as_annotations;
    auto packages = request.packages;
    const auto paths = take_paths(packages);
    if (!paths.empty() && !request.run)
        throw usage_error("a path stands for the imports of its code, so it needs --run");
    auto scope = scope_of(packages, request.required, request.all_extensions, catalog);
    scope.leaves_out_default = !paths.empty();
    auto machines = find_machines(request.machine, depth_for(scope), catalog);
    if (paths.empty()) scope = fitted_to(std::move(scope), machines.nodes, catalog);
    if (request.run) append(machines.findings, run_trials(machines, scope, paths, catalog));
    result.was_default_check = machines.here && request.packages.empty() && !request.all_extensions;
    result.imports = machines.nodes.front().imports;
    const auto& nodes = result.nodes = std::move(machines.nodes);
    auto findings = machines.findings;
    append(findings, examine(nodes, scope, catalog));
    append(findings, diagnose::check_coverage(nodes.front(), machines.provenance, scope, catalog));

    const auto* main_package = scope.wheel_package(catalog);
    index::Sources sources(
        main_package != nullptr || scope.is_all_installed ? request.wheels.sources : index::SourceOptions(),
        request.network, catalog, nodes);
    const auto wheels = sources.supply();
    Strings with_wheels;
    for (const auto* spec : scope.specs(catalog)) {
        if (spec->has_wheels()) with_wheels.push_back(spec->name);
    }
    if (main_package != nullptr) require_facts_for_matching(nodes);
    sources.refresh(with_wheels, index::Refresh::added_only);
    append(findings, sources.findings());
    for (const auto& package : with_wheels) {
        auto choice = match::choose(wheels, nodes, make_query(package, request.wheels, catalog), catalog);
        findings = diagnose::with_need_of_wheel(std::move(findings), choice, nodes, catalog);
        if (choice.chosen && choice.chosen->is_last_resort() && diagnose::works_everywhere(nodes, package, catalog))
            choice.chosen.reset();
        if (package == main_package->name) result.choice = std::move(choice);
    }

    if (machines.here) append(findings, changes_since_working(findings, *machines.here));
    if (machines.here && !result.imports.empty() && !diagnose::is_broken(findings)) {
        Strings words{"check", "--run"};
        if (request.all_extensions) words.emplace_back("--all");
        append(words, request.packages);
        transaction::Recorder recorder(words);
        recorder.record_working(*machines.here, result.imports);
        append(findings, recorder.notes);
    }

    findings = diagnose::in_order(diagnose::apply_strictness(request.strictness, std::move(findings)));
    InstalledCopiesFit fitting;
    for (const auto& package : with_wheels) {
        if (diagnose::is_all_clear(findings, nodes, package, catalog)) fitting.packages.push_back(package);
    }
    if (!fitting.packages.empty()) result.ending = fitting;
    if (has_severity(findings, Severity::error)) result.exit = Exit::no;
    if (!result.choice && !has_severity(findings, Severity::warning)) {
        result.ending = NothingInTheWay{.packages = scope.named};
    }
    const plan::Request limits{.official_only = request.wheels.official_only,
                               .require_hashes = request.wheels.require_hashes};
    auto repair = plan::plan_repair(findings, scope.named, limits, plan::TorchPolicy::keep, nodes, wheels, catalog);
    append(repair.named, paths);
    result.advice = plan::advise(findings, {.nodes = nodes,
                                            .catalog = catalog,
                                            .wheels = wheels,
                                            .choice = result.choice ? &*result.choice : nullptr,
                                            .keeps_working_copy = true,
                                            .offers_install = machines.provenance != diagnose::Provenance::described,
                                            .repair = &repair});
    result.shows_plan = !result.advice.plan.steps.empty();
    const auto is_untried = [](const auto& entry) { return !entry.second.trial; };
    if (!result.advice.next && result.exit == Exit::ok && !request.run &&
        std::ranges::any_of(nodes.front().packages, is_untried))
        result.advice.next = real_import(request, scope);
    if (request.as_json && scope.named.empty() && scope.leaves_out_default && paths.empty())
        result.quiet_search = search_for_default(request, nodes, sources, catalog);
}

}  // namespace fa_doctor::commands
