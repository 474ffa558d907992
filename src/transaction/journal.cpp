#include "fa_doctor/transaction/journal.hpp"

#include <fmt/core.h>

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/transaction/develop_installs.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

// The files of a journal, beside the numbered copies. Renaming the first to the second is the commit.
constexpr const char* open_plan = "plan";
constexpr const char* committed_plan = "committed";
constexpr const char* noted_records = "installed";

bool is_folder_itself(const fs::path& path) { return sys::link_status(path).value_or(sys::FileStatus()).folder; }

}  // namespace

Journal::Journal(JournalPlan plan) : plan_(std::move(plan)) {
    for (size_t number = 0; number < plan_.saved.size(); ++number)
        copy_numbers_[sys::path_key(plan_.saved[number])] = number;
}

std::optional<Journal> Journal::reopen(const fs::path& folder) {
    for (const char* name : {open_plan, committed_plan}) {
        if (!has(sys::list_folder(folder), name)) continue;
        auto plan = read_plan(folder / name);
        if (const auto hashes = sys::read_file(folder / noted_records)) {
            plan.is_installed = true;
            for (const auto hash : text::words(*hashes)) plan.own_records.emplace(hash);
        }
        return Journal(std::move(plan));
    }
    return std::nullopt;
}

bool Journal::is_committed() const { return sys::exists(plan_.folder / committed_plan); }

void Journal::begin() const {
    sys::make_folders(plan_.folder);
    write_plan(plan_.folder / open_plan, plan_);
    for (size_t number = 0; const auto& path : plan_.saved) sys::move(path, plan_.copy_of(number++));
    for (const auto& [path, contents] : plan_.rewritten) replace_file(path, contents, plan_.folder);
    // An empty folder would be in the way of a new file of its name, and would import as a namespace package.
    prune_folders_of(plan_.saved, true);
}

void Journal::note_installed() {
    for (const auto& package : plan_.packages) plan_.own_records.insert(hash_of_record(package.dist_info));
    sys::write_atomically(plan_.folder / noted_records,
                          text::join({plan_.own_records.begin(), plan_.own_records.end()}, "\n"));
    plan_.is_installed = true;
}

bool Journal::has_own_record(const fs::path& dist_info) const {
    return plan_.own_records.contains(hash_of_record(dist_info));
}

bool Journal::is_old_file_in_place(const std::string& path) const {
    return copy_numbers_.contains(sys::path_key(path)) && !holds_copy_of(path);
}

bool Journal::holds_copy_of(const std::string& path) const {
    const auto number = copy_numbers_.find(sys::path_key(path));
    return number != copy_numbers_.end() && sys::link_status(plan_.copy_of(number->second));
}

bool Journal::gets_new_files(const std::string& folder) const {
    const auto first = plan_.written.lower_bound(folder + '/');
    return first != plan_.written.end() && text::is_inside(first->first, folder);
}

void Journal::prune_folders_of(const Strings& paths, bool before_move_in) const {
    const auto may_go = [&](const std::string& folder) {
        // A folder that is filled again keeps its mode and owner. An empty .dist-info would count as installed.
        if (before_move_in && gets_new_files(folder) && !folder.ends_with(".dist-info")) return false;
        const auto holds_it = [&](const std::string& root) { return text::is_inside(folder, root); };
        return std::ranges::any_of(plan_.roots, holds_it) && !has(plan_.roots, folder);
    };
    const auto folders = folders_of(paths);
    for (auto each = folders.rbegin(); each != folders.rend(); ++each) {
        // A folder that is gone already may be where a killed run stopped, so its parent is still tried.
        for (fs::path folder = *each; may_go(folder); folder = folder.parent_path()) {
            if (sys::exists(folder / "__pycache__")) sys::remove_if_empty(folder / "__pycache__");
            if (sys::exists(folder) && !sys::remove_if_empty(folder)) break;
        }
    }
}

void Journal::close(const char* plan_file) const {
    sys::remove_tree(plan_.folder / plan_file);
    sys::remove_tree(plan_.folder);
}

void Journal::sync_replacements() const {
    Strings paths;
    for (const auto& [path, contents] : plan_.written) paths.push_back(path);
    if (!plan_.saved.empty() && !paths.empty()) sys::sync_files(plan_.folder, paths);
}

void Journal::commit() const {
    try {
        if (!is_committed()) sys::move(plan_.folder / open_plan, plan_.folder / committed_plan);
        // The old files are deleted first, which frees the space that writing the origins needs.
        for (size_t number = 0; number < plan_.saved.size(); ++number) sys::remove_tree(plan_.copy_of(number));
        for (const auto& package : plan_.packages) {
            if (!sys::exists(package.dist_info / "RECORD")) continue;  // it was only removed
            if (came_from_journal(package.dist_info) || has_own_record(package.dist_info)) {
                write_origin(package.dist_info, package.origin, plan_.folder);
            }
        }
        prune_folders_of(plan_.saved);
        close(committed_plan);
    } catch (const Error& error) {
        if (!is_committed())
            throw JournalLeft(std::string("the change could not be committed, and recovery undoes it: ") +
                              error.what());
        throw JournalLeft(fmt::format("the new files are in place, but {} could not be cleared up: {}",
                                      plan_.folder.string(), error.what()));
    }
}

bool Journal::may_remove(const std::string& path, const Spared& spared) const {
    return !is_old_file_in_place(path) && !spared.files.contains(path) && !is_folder_itself(path);
}

Strings Journal::files_to_remove(const Spared& spared) const {
    Strings written;
    for (const auto& [path, contents] : plan_.written) {
        if (!spared.files.contains(path)) written.push_back(path);
    }
    std::set<std::string> paths(written.begin(), written.end());
    for (const auto& compiled : bytecode_of(written)) paths.insert(compiled);
    for (const auto& package : plan_.packages) {
        for (const auto& path : sys::files_below(package.dist_info)) paths.insert(path);
    }
    std::erase_if(paths, [&](const std::string& path) { return !may_remove(path, spared); });
    return {paths.begin(), paths.end()};
}

/// Makes easy-install.pth list the checkout of a saved .egg-link only if that link is back in place.
void Journal::match_path_file_to(const std::string& egg_link) const {
    const bool is_back = sys::exists(egg_link);
    const auto link_text =
        sys::read_file(is_back ? fs::path(egg_link) : plan_.copy_of(copy_numbers_.at(sys::path_key(egg_link))));
    if (!link_text) return;
    const auto checkout = checkout_of(egg_link, *link_text);
    const auto file = path_file_beside(egg_link);
    const auto before = sys::read_file(file).value_or("");
    auto after = without_checkout(file, before, checkout);
    if (is_back == (after != before)) return;
    if (is_back) after += (after.empty() || after.ends_with('\n') ? "" : "\n") + checkout + "\n";
    replace_file(file, after, plan_.folder);
}

/// Goes on past a file that cannot be removed or put back, and returns why for each.
Strings Journal::undo(const Spared& spared) const {
    // A RECORD that pip or uv wrote goes first: with it there and direct_url.json gone, the package would pass for one
    // that the user installed. A staged package's RECORD goes last, since recovery needs its hashes until then.
    for (const auto& package : plan_.packages) {
        const auto record = package.dist_info / "RECORD";
        if (may_remove(record, spared) && lists_installer(package.dist_info)) sys::remove_tree(record);
    }
    auto removed = files_to_remove(spared);
    std::ranges::stable_partition(removed,
                                  [](const std::string& path) { return !path.ends_with(".dist-info/RECORD"); });
    Strings failures;
    const auto attempt = [&](const auto& step) {
        try {
            step();
        } catch (const Error& error) {
            failures.emplace_back(error.what());
        }
    };
    for (const auto& path : removed) attempt([&] { sys::remove_tree(path); });
    for (const auto& folder : plan_.new_folders) sys::remove_if_empty(folder);

    Strings dropped;
    for (const auto& package : plan_.packages) {
        if (spared.packages.contains(package.name)) append(dropped, package.replaced);
    }
    std::ranges::sort(dropped);
    for (const auto& path : plan_.saved) {
        const bool is_taken = sys::link_status(path) && !is_folder_itself(path);
        if (!holds_copy_of(path) || is_taken || std::ranges::binary_search(dropped, path)) continue;
        attempt([&] {
            sys::make_folders(fs::path(path).parent_path());
            sys::move(plan_.copy_of(copy_numbers_.at(sys::path_key(path))), path);
        });
    }
    for (const auto& path : plan_.saved) {
        if (!path.ends_with(".egg-link")) continue;
        if (std::ranges::binary_search(dropped, path) || spared.files.contains(path_file_beside(path)))
            attempt([&] { match_path_file_to(path); });
    }
    prune_folders_of(dropped);
    return failures;
}

void Journal::roll_back(const Spared& spared) const {
    Strings failures;
    try {
        failures = undo(spared);
        if (failures.empty()) close(open_plan);
    } catch (const Error& error) {
        failures.emplace_back(error.what());
    }
    if (failures.empty()) {
        if (has(plan_.new_folders, plan_.sites.front())) {  // a new site-packages, which held the journal until now
            for (const auto& folder : plan_.new_folders) sys::remove_if_empty(folder);
        }
        return;
    }
    const auto waiting =
        std::ranges::count_if(plan_.saved, [&](const std::string& path) { return holds_copy_of(path); });
    throw JournalLeft(
        fmt::format("the install could not be undone, so the environment is half changed: {}{}. {} holds {} old {}",
                    failures.front(), failures.size() > 1 ? fmt::format(" (and {} more)", failures.size() - 1) : "",
                    plan_.folder.string(), waiting, waiting == 1 ? "file" : "files"));
}

}  // namespace fa_doctor::transaction
