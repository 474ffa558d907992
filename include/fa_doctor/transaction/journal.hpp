#pragma once

#include <optional>
#include <set>
#include <string>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/transaction/journal_plan.hpp"

namespace fa_doctor::transaction {

/// The environment is half changed, and its journal stays for `install --recover`.
class JournalLeft : public Error {
public:
    explicit JournalLeft(const std::string& message) : Error(Exit::failed, "journal", message) {}
};

/// What a rollback must leave alone, since the user has changed it or relies on it.
struct Spared {
    std::set<std::string> files;     // never removed or overwritten
    std::set<std::string> packages;  // their old copies are not put back
};

/// Makes changes undoable. It writes down the plan first, and then moves aside every file that would be lost,
/// so that undoing takes only renames and removals, which a full disk allows. Every step can be repeated after a kill.
class Journal {
public:
    explicit Journal(JournalPlan plan);

    /// The journal that a killed install left; nothing where its folder holds no plan.
    static std::optional<Journal> reopen(const fs::path& folder);

    const JournalPlan& plan() const { return plan_; }
    bool is_committed() const;

    /// Writes the plan, moves the old files aside, and removes the folders that are then empty and get no new file.
    void begin() const;

    /// Notes each package's RECORD, once all the new files are in place.
    void note_installed();

    /// Whether a distribution still has the RECORD that this install wrote.
    bool has_own_record(const fs::path& dist_info) const;

    /// Whether a file that was there before has not been moved into the journal yet, or is back already.
    bool is_old_file_in_place(const std::string& path) const;

    /// Whether a file that was there before is in the journal now.
    bool holds_copy_of(const std::string& path) const;

    /// Flushes the file system if the commit is about to delete old files.
    void sync_replacements() const;

    /// These two throw JournalLeft.
    void commit() const;
    void roll_back(const Spared& spared = {}) const;

private:
    bool may_remove(const std::string& path, const Spared& spared) const;
    Strings files_to_remove(const Spared& spared) const;
    Strings undo(const Spared& spared) const;
    void match_path_file_to(const std::string& egg_link) const;
    bool gets_new_files(const std::string& folder) const;
    void prune_folders_of(const Strings& paths, bool before_move_in = false) const;
    void close(const char* plan_file) const;

    JournalPlan plan_;
    std::map<std::string, size_t> copy_numbers_;
};

}  // namespace fa_doctor::transaction
