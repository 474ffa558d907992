#pragma once

#include <set>
#include <string>
#include <vector>

#include "fa_doctor/transaction/changes.hpp"

// What a journal writes down before anything is changed. Paths are absolute.
namespace fa_doctor::transaction {

struct PlannedPackage {
    std::string name;
    fs::path dist_info;
    Origin origin;
    Strings replaced;  // the saved files of its old copy
};

struct JournalPlan {
    fs::path folder;
    std::vector<PlannedPackage> packages;
    FileContents written;
    Strings saved;                           // each is moved into the journal, under its number in this list
    Strings new_folders;                     // deepest first
    std::set<std::string> earlier_metadata;  // of every distribution that was there before
    Strings sites;
    Strings roots;  // the folders that Python installs into, which stay even when empty

    // The new text of each easy-install.pth that loses a line. The plan's file lists it as written and saved.
    std::map<std::string, std::string> rewritten;

    // These two are not in the plan's file, since they are known only once the new files are in place.
    bool is_installed = false;
    std::set<std::string> own_records;  // the hash of each RECORD that this install wrote

    fs::path copy_of(size_t number) const { return folder / std::to_string(number); }
};

JournalPlan make_journal_plan(const Changes& changes, const Target& target);
void write_plan(const fs::path& path, const JournalPlan& plan);

/// Follows an environment that was moved or copied. Throws where the file is damaged.
JournalPlan read_plan(const fs::path& path);

/// The .dist-info, .egg-info, .egg and .egg-link entries of these folders.
Strings metadata_entries(const Strings& sites);

}  // namespace fa_doctor::transaction
