#include "fa_doctor/transaction/transaction.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/transaction/journal.hpp"

namespace fa_doctor::transaction {
namespace {

void require_no_links(const PackageChange& change) {
    for (const auto& each : folders_of(changed_paths(change))) {
        const auto folder = sys::nearest_existing(each);
        if (sys::path_key(sys::real_path(folder)) == sys::path_key(folder)) continue;
        throw Error(Exit::failed, "linked",
                    fmt::format("{} leads through a link to {}, which would be overwritten; remove the link first",
                                folder, sys::real_path(folder)));
    }
}

/// Of two packages that hold one path, the later one's file is taken. Each RECORD comes first, since
/// recovery tells the package's files from the user's by its hashes.
void move_in_staged(const Changes& changes) {
    std::map<std::string_view, const std::string*> files;
    std::map<std::string_view, const std::string*> records;
    for (const auto& change : changes) {
        const std::string record = fs::path(change.dist_info) / "RECORD";
        for (const auto& [path, staged] : change.staged) (path == record ? records : files)[path] = &staged;
    }
    std::string_view made;
    for (const auto* moves : {&records, &files}) {
        for (const auto& [path, staged] : *moves) {
            sys::throw_if_interrupted();
            if (const auto folder = path.substr(0, path.rfind('/')); folder != made)
                sys::make_folders(fs::path(made = folder));
            sys::move(*staged, std::string(path));
        }
    }
}

void roll_back(const Journal& journal, const std::string& cause) {
    sys::log_info("Undoing the install");
    try {
        journal.roll_back();
    } catch (const JournalLeft& failure) {
        throw JournalLeft(cause + "; " + failure.what());
    }
}

}  // namespace

PackageChange checked(PackageChange change, const probe::Machine& machine, const Target& target) {
    add_replaced(change, machine, target);
    require_no_links(change);
    if (const auto path = path_in_torch(change, machine, target))
        throw Unsafe(change.metadata.name, "it would change " + *path);
    return change;
}

bool apply(const Changes& changes, const Target& target, const std::function<bool()>& accept) {
    Strings names;
    for (const auto& change : changes) {
        if (!change.written.empty()) names.push_back(change.metadata.name + "==" + change.metadata.version);
    }
    Journal journal(make_journal_plan(changes, target));
    if (const auto held = sys::first_in_use(journal.plan().saved)) {
        throw Error(
            Exit::failed, "in-use",
            *held + " is in use, so nothing was changed; close the program that has it open, and run this again");
    }
    sys::throw_if_interrupted();
    if (!names.empty()) sys::log_info("Installing " + text::shortened(text::join(names, ", "), 400));
    bool accepted = false;
    try {
        journal.begin();
        move_in_staged(changes);
        journal.note_installed();
        accepted = accept();
        if (accepted) journal.sync_replacements();
        sys::throw_if_interrupted();
    } catch (const std::exception& failure) {
        roll_back(journal, failure.what());
        throw;
    }
    if (!accepted) {
        roll_back(journal, "the new package does not work");
        return false;
    }
    journal.commit();
    return true;
}

}  // namespace fa_doctor::transaction
