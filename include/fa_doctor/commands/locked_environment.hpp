#pragma once

#include "fa_doctor/commands/result.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/transaction/target.hpp"

namespace fa_doctor::commands {

/// One environment, locked for as long as the object lives. A dry run takes no lock.
class LockedEnvironment {
public:
    LockedEnvironment(const MachineOptions& options, bool is_dry_run, const Catalog& catalog);

    bool has_unfinished_install() const;
    /// Clears up after an install that was killed, and says so in `result`.
    void recover(Result& result) const;
    /// The installer inherits it, so the lock holds even if this process is killed.
    int descriptor() const { return lock_ ? lock_->descriptor() : -1; }

    std::optional<transaction::Target> target;  // none without a working Python

private:
    std::optional<sys::File> lock_;
};

/// Runs `work`. Where a rollback fails, the error gains the command that finishes it.
void with_recovery_hint(const MachineOptions& options, Result& result, const std::function<void()>& work);

}  // namespace fa_doctor::commands
