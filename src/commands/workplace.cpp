#include "fa_doctor/commands/workplace.hpp"

#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/install/installer_indexes.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/journal.hpp"
#include "fa_doctor/transaction/recovery.hpp"

namespace fa_doctor::commands {

Workplace::Workplace(const MachineOptions& options, const install::Policy& policy, const Knowledge& knowledge)
    : policy_(policy), knowledge_(knowledge) {
    if (const probe::Machine first_look(options.python, {}, knowledge); first_look.interpreter)
        target = install::find_target(first_look);
    if (target && !policy.dry_run) lock_ = install::lock_environment(target->site());
}

bool Workplace::has_unfinished_install() const { return lock_ && sys::exists(target->journal()); }

void Workplace::recover(Result& result) const {
    const auto recovered = lock_ ? install::recover(target->journal()) : std::nullopt;
    if (recovered) sys::log_info(*recovered);
    if (recovered) result.changed = true;
}

install::Installer Workplace::installer_for(const Python& python, const net::Settings& network,
                                            const index::SourceOptions& sources,
                                            const install::FileSettings& from_files) const {
    return {python,
            {.choice = policy_.installer,
             .network = network,
             .sources = sources,
             .from_files = from_files,
             .break_system_packages = policy_.break_system_packages,
             .lock_descriptor = lock_ ? lock_->descriptor() : -1}};
}

index::IndexFinder Workplace::index_finder(const Environment& environment, net::Settings& network) const {
    return [&, this] { return install::installer_indexes(environment.python, policy_.installer, network, knowledge_); };
}

void naming_recovery(const MachineOptions& options, Result& result, const std::function<void()>& work) {
    result.changed = false;
    try {
        work();
    } catch (const install::JournalLeft& left) {
        result.changed = true;
        Strings words{"install", "--recover"};
        if (!options.python.empty()) append(words, {"--python", options.python});
        throw install::JournalLeft(std::string(left.what()) + ". Remove the cause, then run")
            .with(make_command(Command::Tool::doctor_alone, words));
    }
}

install::StackOutcome carry_out(const plan::Selection& stack, const install::StackJob& job, Findings& findings,
                                Result& result) {
    using Kind = install::StackEnd;
    try {
        auto outcome = install::run(stack, job);
        result.ending = StackEnding{.kind = outcome.kind};
        if (outcome.kind != Kind::done && outcome.kind != Kind::nothing_to_do) result.exit = Exit::no;
        if (outcome.kind == Kind::done) {
            result.changed = true;
            result.installed = outcome.installed;
        }
        append(findings, outcome.findings);
        return outcome;
    } catch (const install::InstallerError& error) {
        for (auto& cause : explain::installer_causes(error.output, job.nodes.front(), job.knowledge)) {
            result.advice.findings.push_back(
                plan::advise({cause}, {.nodes = job.nodes, .knowledge = job.knowledge, .wheels = job.wheels})
                    .findings.front());
        }
        throw;
    }
}

}  // namespace fa_doctor::commands
