#include <fmt/core.h>

#include <ranges>

#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/consent.hpp"
#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/diagnose/history.hpp"
#include "fa_doctor/plan/restoration.hpp"
#include "fa_doctor/probe/damage.hpp"

namespace fa_doctor::commands {
namespace {

size_t entry_to_undo(const std::string& given, const History& history) {
    if (given.empty()) return history.last_change();
    const auto number = text::number<size_t>(given);
    if (number && *number >= 1 && *number <= history.entries.size()) return *number;
    throw usage_error(
        fmt::format("there is no entry '{}': this environment's `history` has {}", given, history.entries.size()));
}

/// A package that is still as recorded comes again too, where one that goes has overwritten its libraries. So it is
/// with NVIDIA's packages for two CUDAs.
RecordedChanges changes_to_make(const History& history, size_t number, const probe::Machine& machine) {
    const auto earlier = history.state_before(number);
    auto changes = changes_between(history.latest, earlier);
    const auto is_changed = [&](const std::string& name) {
        return std::ranges::count(changes, name, &RecordedChange::package) > 0;
    };
    for (const auto& entry : history.entries | std::views::drop(number - 1)) {
        for (const auto& change : entry.changes) {
            const auto& name = change.package();
            if (!is_changed(name) && differs_only_in_edits(name, history.latest, earlier))
                changes.push_back({.from = history.latest.at(name), .to = earlier.at(name)});
        }
    }
    for (const auto& [name, package] : changes.empty() ? RecordedPackages() : history.latest) {
        const auto damage = is_changed(name)
                                ? std::nullopt
                                : probe::find_damage(*probe::find_distribution(machine.distributions, name),
                                                     machine.distributions, probe::Files::loadable);
        if (damage && is_changed(damage->overwritten_by)) changes.push_back({.from = package, .to = package});
    }
    return changes;
}

void undo(const UndoRequest& options, const Catalog& catalog, Result& result) {
    const auto with_yes = [](const std::string& entry) {
        return make_command(Command::Tool::doctor,
                            entry.empty() ? Strings{"undo", "--yes"} : Strings{"undo", entry, "--yes"});
    };
    const LockedEnvironment locked(options.machine, options.policy.dry_run, catalog);
    if (!locked.target) throw input_error("there is no working Python: name one with --python");
    if (!recover_with_consent(locked, options, with_yes(options.entry), result)) return;
    const probe::Depth depth{.binaries = true, .all_extensions = true};
    auto machines = find_machines(options.machine, depth, catalog);
    result.nodes = machines.nodes;
    const auto history = transaction::history_until_now(*machines.here).value_or(History());
    // An install that was killed has no entry. Clearing it up has undone it, and the change before it is to stay.
    const bool was_cleared_up = result.changed == true && options.entry.empty();
    const auto number = was_cleared_up ? 0 : entry_to_undo(options.entry, history);
    const auto changes = number == 0 ? RecordedChanges() : changes_to_make(history, number, *machines.here);

    transaction::Recorder recorder({"undo", std::to_string(number)});
    Pipeline pipeline(machines, {},
                      {.machine = options.machine,
                       .wheels = options.wheels,
                       .network = options.network,
                       .policy = options.policy,
                       .reads_settings = !changes.empty(),
                       .locked = &locked,
                       .recorder = &recorder},
                      catalog);
    Progress progress{.kind = PlanEnding::Kind::nothing_to_do, .plan = {.after = machines.nodes.front()}};
    for (const auto& change : changes) {
        if ((change.to && change.to->is_condas) || (change.from && change.from->is_condas))
            progress.findings.push_back(diagnose::changed_by_conda(change));
    }
    if (history.entries.empty() && !was_cleared_up) progress.findings.push_back(diagnose::nothing_recorded());
    if (!progress.findings.empty()) progress.kind = PlanEnding::Kind::refused;
    if (changes.empty() || !progress.findings.empty()) return pipeline.report(progress, result);

    const auto warnings = diagnose::check_state_before(number, history);
    const auto report = [&](Progress reached) {
        append(reached.findings, warnings);
        pipeline.report(reached, result);
    };
    const auto agree = [&](const Progress& planned) {
        report(planned);
        return has_consent(options, warnings.empty() ? "" : "Note that " + warnings.front().summary + ".",
                           with_yes(std::to_string(number)), result);
    };
    auto request = plan::request_to_restore(changes, number);
    request.forced = options.policy.force;
    progress = pipeline.carry_out(request, {}, {.depth = depth, .agree = agree}, result);
    if (progress.kind != PlanEnding::Kind::declined) report(progress);
}

}  // namespace

void run(const UndoRequest& request, const Catalog& catalog, Result& result) {
    with_recovery_hint(request.machine, result, [&] { undo(request, catalog, result); });
}

}  // namespace fa_doctor::commands
