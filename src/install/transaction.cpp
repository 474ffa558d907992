#include "fa_doctor/install/transaction.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/transaction/journal.hpp"

namespace fa_doctor::install {
namespace {

void require_no_links(const PackageChange& change) {
    for (const auto& each : folders_of(changed_paths(change))) {
        const auto folder = sys::nearest_existing(each);
        if (sys::real_path(folder) == folder) continue;
        throw Error(Exit::failed, "linked",
                    fmt::format("{} leads through a link to {}, which would be overwritten; remove the link first",
                                folder, sys::real_path(folder)));
    }
}

void require_space(const Changes& changes, const Target& target) {
    uint64_t bytes = 0;
    for (const auto& change : changes) {
        if (change.wheel_path.empty()) continue;
        for (const auto& [path, contents] : change.written) bytes += contents ? contents->size : 0;
    }
    sys::require_space(target.site(), bytes);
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

void install_changes(const Changes& changes, Journal& journal, const Target& target, const Installer& installer) {
    journal.begin();
    move_in_staged(changes);
    Strings files;
    for (const auto& change : changes) {
        if (!change.wheel_path.empty()) files.push_back(link_wheel(change.wheel_path, journal.plan().folder));
    }
    if (!files.empty()) {
        installer.install_files(files, target.user);
        require_as_planned(changes);
    }
    journal.note_installed();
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
    if (const auto path = path_in_torch(change, machine, target)) throw Unsafe("it would change " + *path);
    return change;
}

void require_safe(const binary::WheelArchive& wheel, const probe::Machine& machine, const Target& target) {
    require_space({checked(change_of_wheel(wheel, target), machine, target)}, target);
}

bool apply(const Changes& changes, const Target& target, const Installer& installer,
           const std::function<bool()>& accept) {
    require_space(changes, target);
    Strings names;
    for (const auto& change : changes) {
        if (!change.written.empty()) names.push_back(change.metadata.name + "==" + change.metadata.version);
    }
    auto plan = make_journal_plan(changes, target);
    const bool runs_uv = installer.is_uv() && std::ranges::any_of(changes, [](const PackageChange& each) {
                             return !each.wheel_path.empty();
                         });
    if (const auto uv_lock = target.folders.at("data") + "/.lock"; runs_uv && !sys::exists(uv_lock)) {
        plan.written[uv_lock] = Fingerprint();  // uv leaves this empty file behind
    }

    sys::throw_if_interrupted();
    if (!names.empty())
        sys::log_info(fmt::format("Installing {} with {}", text::shortened(text::join(names, ", "), 400),
                                  installer.is_uv() ? "uv" : "pip"));
    Journal journal(std::move(plan));
    bool accepted = false;
    try {
        install_changes(changes, journal, target, installer);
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

}  // namespace fa_doctor::install
