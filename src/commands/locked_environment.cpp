#include "fa_doctor/commands/locked_environment.hpp"

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/transaction/journal.hpp"
#include "fa_doctor/transaction/recovery.hpp"

namespace fa_doctor::commands {

LockedEnvironment::LockedEnvironment(const MachineOptions& options, bool is_dry_run, const Catalog& catalog) {
    if (const probe::Machine first_look(options.python, {}, catalog); first_look.interpreter) {
        const auto& python = first_look.interpreter->python;
        if (options.python.empty() && python.prefix != sys::variable_text("VIRTUAL_ENV"))
            sys::log_info("Using " + python.executable);
        target = transaction::find_target(first_look);
    }
    if (target && !is_dry_run) lock_ = transaction::lock_environment(target->site());
}

bool LockedEnvironment::has_unfinished_install() const { return lock_ && sys::exists(target->journal()); }

void LockedEnvironment::recover(Result& result) const {
    const auto recovered = lock_ ? transaction::recover(target->journal()) : std::nullopt;
    if (recovered) sys::log_info(*recovered);
    if (recovered) result.changed = true;
}

void with_recovery_hint(const MachineOptions& options, Result& result, const std::function<void()>& work) {
    result.changed = false;
    try {
        work();
    } catch (const transaction::JournalLeft& left) {
        result.changed = true;
        Strings words{"install", "--recover"};
        if (!options.python.empty()) append(words, {"--python", options.python});
        throw transaction::JournalLeft(std::string(left.what()) + ". Remove the cause, then run")
            .with(make_command(Command::Tool::doctor_alone, words));
    }
}

}  // namespace fa_doctor::commands
