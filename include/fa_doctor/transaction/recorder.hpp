#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/history.hpp"
#include "fa_doctor/model/plan.hpp"
#include "fa_doctor/probe/machine.hpp"

namespace fa_doctor::transaction {

/// The stored history, with a last entry for what another tool has changed since. It writes nothing.
std::optional<History> history_until_now(const probe::Machine& machine);

/// Where the copy of a patched file is kept.
fs::path kept_edit(const probe::Interpreter& interpreter, const std::string& sha256);

/// Writes one command's entry, however many transactions that makes. It never throws: a failure becomes a note.
class Recorder {
public:
    /// `words` follow the program's name.
    explicit Recorder(const Strings& words);

    /// Before a change: what other tools did, and the user's patches.
    void note_present(const probe::Machine& machine, const Steps& steps = {});

    /// After `note_present`. `origins` has what the installed files do not tell of the packages that were changed.
    void record(const probe::Machine& machine, const std::vector<TriedImport>& imports,
                const RecordedPackages& origins = {}, bool failed_before = false);

    /// Where the imports, or the user's command, have passed in the environment as it is.
    void record_working(const probe::Machine& machine, const std::vector<TriedImport>& imports);

    bool can_be_undone() const { return has_changes_ && notes.empty(); }

    Findings notes;

private:
    void update(const probe::Machine& machine, const std::function<void(std::optional<History>&)>& change);

    std::string command_;
    size_t own_entry_ = 0;
    bool has_changes_ = false;
    bool is_working_ = false;
};

}  // namespace fa_doctor::transaction
