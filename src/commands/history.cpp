#include "fa_doctor/commands/history.hpp"

#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/diagnose/history.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/recorder.hpp"

namespace fa_doctor::commands {
namespace {

History history_if_readable(const probe::Machine& machine) {
    try {
        if (machine.interpreter) return transaction::history_until_now(machine).value_or(History());
    } catch (const Error& error) {
        sys::log_debug(error.what());
    }
    return {};
}

}  // namespace

Findings changes_since_working(const Findings& findings, const probe::Machine& machine) {
    if (!diagnose::is_broken(findings)) return {};
    return diagnose::check_changes_since_working(findings, history_if_readable(machine));
}

std::vector<cure::Cure> earlier_versions(const TriedImport& failed, const probe::Machine& machine) {
    const auto history = history_if_readable(machine);
    const auto number = history.last_working({failed.target.package});
    if (number == 0 || !failed.trial.failure) return {};
    const auto is_involved = [&](const std::string& name) {
        return name == failed.target.package || failed.trial.failure->involves(name) ||
               (failed.trial.failure->missing &&
                name == normalize_name(text::before(failed.trial.failure->missing->module, ".")));
    };
    std::vector<cure::Cure> cures;
    cure::Cure together;
    for (const auto& [present, earlier] : changes_between(history.latest, history.state_before(number + 1))) {
        if (!earlier || earlier->name == "torch" || earlier->is_condas ||
            earlier->source != LockedPackage::Source::index || !Version::parse(earlier->version))
            continue;
        const auto& name = earlier->name;
        const cure::Move move{.requirement = {.name = name, .specifier = Specifier("==" + earlier->version)},
                              .why = "its version when the imports last passed"};
        const auto leads_to_it = [&](const Dependency& need) {
            return need.package == name && is_involved(need.required_by);
        };
        if (is_involved(name)) cures.insert(name == failed.trial.failure->owner ? cures.begin() : cures.end(), {move});
        if (is_involved(name) || std::ranges::any_of(machine.needs, leads_to_it)) together.push_back(move);
    }
    if (together.size() > 1 || (cures.empty() && !together.empty())) cures.push_back(together);
    return cures;
}

void run(const HistoryRequest& request, const Catalog& catalog, Result& result) {
    const probe::Machine machine(request.machine.python, {}, catalog);
    if (!machine.interpreter) throw input_error("there is no working Python: name one with --python");
    result.history = transaction::history_until_now(machine).value_or(History()).entries;
}

}  // namespace fa_doctor::commands
