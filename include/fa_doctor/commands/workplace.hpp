#pragma once

#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/result.hpp"
#include "fa_doctor/install/stack_job.hpp"

// What the commands that change an environment share.
namespace fa_doctor::commands {

/// One environment, locked for as long as the object lives. A dry run takes no lock.
class Workplace {
public:
    Workplace(const MachineOptions& options, const install::Policy& policy, const Knowledge& knowledge);

    bool has_unfinished_install() const;

    /// Clears up after an install that was killed, and says so in `result`.
    void recover(Result& result) const;

    install::Installer installer_for(const Python& python, const net::Settings& network,
                                     const index::SourceOptions& sources,
                                     const install::FileSettings& from_files = {}) const;

    /// Asks the installer for its indexes when called. Both arguments must last until then.
    index::IndexFinder index_finder(const Environment& environment, net::Settings& network) const;

    std::optional<install::Target> target;  // none without a working Python

private:
    const install::Policy& policy_;
    const Knowledge& knowledge_;
    std::optional<sys::File> lock_;
};

/// Runs `work`. Where a rollback fails, the error gains the command that finishes it.
void naming_recovery(const MachineOptions& options, Result& result, const std::function<void()>& work);

/// Carries out the stack, and tells `result` how that ended. The causes of an installer's failure go into `findings`.
install::StackOutcome carry_out(const plan::Selection& stack, const install::StackJob& job, Findings& findings,
                                Result& result);

}  // namespace fa_doctor::commands
