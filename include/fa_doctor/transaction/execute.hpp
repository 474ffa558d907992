#pragma once

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/installer/wheel_verifier.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/resolve/resolve.hpp"
#include "fa_doctor/transaction/recorder.hpp"
#include "fa_doctor/transaction/target.hpp"

namespace fa_doctor::transaction {

// Carries out a resolved plan: stage, preview, journal, move in, import, commit.

/// What `install` adds to the import test. Either may be empty.
struct ProjectTest {
    std::function<std::vector<ImportTarget>(const probe::Machine&)> imports;  // whose failure is only a warning
    /// Is shown every outcome of the test, and may have the change undone in order to try other versions.
    std::function<bool(const probe::Machine&, const Environment&)> may_stay;
};

/// An environment that is locked, and what a change of it needs.
struct Workspace {
    probe::Machine& machine;
    const probe::Depth& depth;       // to which it was probed
    const Environment& environment;  // the machine's, with options such as --gpu applied
    const Findings& faults;          // that it has now
    std::function<Findings(const Environment&)> diagnose;
    /// Asked first once the files are in place, where the change is to mend one failure. May be empty.
    std::function<bool(const probe::Machine&, Environment&)> prove;
    const ProjectTest& project;
    std::vector<TriedImport>& known_imports;  // before the change; it gets those that have to be tried
    const Target& target;
    installer::Installer& installer;
    installer::WheelVerifier& verifier;
    const installer::Downloads& downloads;
    Recorder& recorder;
    const Catalog& catalog;
};

struct Execution {
    enum class End { refused, undone, done, plan_again };

    End end = End::refused;
    Findings findings;
    plan::Request request;  // for `plan_again`: with what could only be learnt from the packages themselves
    Strings installed;      // each as NAME==VERSION
    std::vector<TriedImport> imports;
    std::optional<ImportTrial> broken;  // the import for which it was undone
    std::optional<Environment> after;
};

/// It may add to the plan's removals: an old torch's libraries that the new one's overwrite.
Execution execute(Plan& plan, const resolve::Resolved& resolved, const Workspace& workspace);

/// Notes the files that the user has edited in each package that the plan replaces or removes.
void note_edited_files(Plan& plan, const probe::Machine& machine);

/// For a dry run: the errors that executing would end in, as far as the wheels at hand can tell.
Findings check_wheels_at_hand(const plan::Selection& selection, const Workspace& workspace);

/// Whether the loader can be modelled for the selected wheels before anything is staged.
bool can_verify_now(const plan::Selection& selection, const Environment& environment);

/// An error for each copy of a served package that would hide the new one. The installed copy is not among them.
Findings check_copies_in_front(const plan::RequestItem& item, const probe::Machine& machine,
                               const Environment& environment, const Target& target, const Catalog& catalog);

/// Throws unless the file has one of the `hashes`, if there are any.
void require_listed_hash(const net::StoredFile& file, const Strings& hashes);

}  // namespace fa_doctor::transaction
