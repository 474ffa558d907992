#pragma once

#include <map>

#include "fa_doctor/pep/pylock.hpp"

namespace fa_doctor {

/// What is needed to install the same files again.
struct RecordedPackage {
    std::string name;
    std::string version;
    LockedPackage::Source source = LockedPackage::Source::index;
    std::string url;  // without secrets; of an index's file, it is known only where fa-doctor installed it
    std::string sha256;
    std::string subdirectory;
    bool is_editable = false;
    bool is_requested = false;
    bool is_condas = false;
    std::string contents;                      // one hash over those that RECORD lists
    std::string stamp;                         // of RECORD, which is hashed again only when this differs
    std::map<std::string, std::string> edits;  // the hash of each file that the user patched, by its path in RECORD

    /// Patches do not count: they are the user's work, and no installer's.
    bool is_same_as(const RecordedPackage& other) const;
};

using RecordedPackages = std::map<std::string, RecordedPackage>;

struct RecordedChange {
    std::optional<RecordedPackage> from;
    std::optional<RecordedPackage> to;

    const std::string& package() const { return from ? from->name : to->name; }
    /// "numpy 1.26.4 -> 2.2.0", "added einops 0.8.0" or "removed apex 0.1".
    std::string str() const;
};

using RecordedChanges = std::vector<RecordedChange>;

RecordedChanges changes_between(const RecordedPackages& from, const RecordedPackages& to);

/// As after a reinstall of a patched package.
bool differs_only_in_edits(const std::string& name, const RecordedPackages& one, const RecordedPackages& other);

struct HistoryEntry {
    int64_t time = 0;
    std::string command;  // empty where another tool made the changes
    RecordedChanges changes;
    std::optional<bool> imports_passed;
    Strings imported;            // the packages that were tried, and passed
    bool failed_before = false;  // an import failed before these changes
};

/// Entries count from 1.
struct History {
    RecordedPackages latest;
    std::vector<HistoryEntry> entries;

    RecordedPackages state_before(size_t number) const;
    bool failed_before(size_t number) const;

    /// These two give 0 where there is no such entry.
    size_t last_change() const;
    /// The last entry whose imports passed; of those that imported one of `packages`, if any did.
    size_t last_working(const Strings& packages) const;
};

}  // namespace fa_doctor
