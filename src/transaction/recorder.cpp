#include "fa_doctor/transaction/recorder.hpp"

#include "fa_doctor/diagnose/history.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/transaction/history_file.hpp"
#include "fa_doctor/transaction/origin.hpp"
#include "fa_doctor/transaction/patches.hpp"
#include "fa_doctor/transaction/snapshot.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

void catch_up(History& history, const probe::Machine& machine) {
    const auto own = own_distributions(machine.distributions, *machine.interpreter);
    auto present = snapshot_of(own, history.latest);
    HistoryEntry entry{.changes = changes_between(history.latest, present)};
    history.latest = std::move(present);
    if (entry.changes.empty()) return;
    for (const auto* each : own) {
        if (std::ranges::count(entry.changes, each->metadata.name, &RecordedChange::package) > 0)
            entry.time = std::max(entry.time, sys::status(each->metadata_path).value_or(sys::FileStatus()).modified);
    }
    if (entry.time == 0) entry.time = sys::unix_time();  // a removal leaves no time behind
    if (!history.entries.empty()) entry.time = std::max(entry.time, history.entries.back().time);
    history.entries.push_back(std::move(entry));
}

/// The steps have had every file of their packages hashed, and for the others that would take seconds.
void keep_edits(RecordedPackages& packages, const probe::Machine& machine, const Steps& steps) {
    for (const auto* each : own_distributions(machine.distributions, *machine.interpreter)) {
        const auto step = std::ranges::find(steps, each->metadata.name, &Step::package);
        auto& edits = packages.at(each->metadata.name).edits;
        edits.clear();
        for (const auto& path : step != steps.end() ? step->edited_files : edited_files(*each, Hashing::newer_files)) {
            const auto hash = sys::hash_of_file(path);
            edits[fs::path(path).lexically_relative(sys::real_path(each->root))] = hash;
            const auto copy = kept_edit(*machine.interpreter, hash);
            if (!sys::exists(copy)) sys::write_atomically(copy, sys::read_file(path).value_or(""));
        }
    }
}

}  // namespace

std::optional<History> history_until_now(const probe::Machine& machine) {
    auto history = read_history(history_folder(*machine.interpreter));
    if (history) catch_up(*history, machine);
    return history;
}

fs::path kept_edit(const probe::Interpreter& interpreter, const std::string& sha256) {
    return history_folder(interpreter) / sha256;
}

Recorder::Recorder(const Strings& words) {
    Strings shown{"fa-doctor"};
    for (const auto& word : words)
        shown.push_back(url::mask_secrets(text::contains(word, "://") ? url::public_address(word) : word));
    command_ = text::shortened(text::shell_join(shown), 400);
}

void Recorder::update(const probe::Machine& machine, const std::function<void(std::optional<History>&)>& change) {
    if (!notes.empty()) return;
    try {
        const auto folder = history_folder(*machine.interpreter);
        sys::make_folders(folder);
        sys::make_private(folder);  // a patched file may hold a key
        const auto lock = sys::File::lock(folder, "Waiting for another run to write the history");
        auto history = read_history(folder);
        change(history);
        if (history) write_history(folder, *history);
    } catch (const std::exception& error) {
        notes.push_back(diagnose::not_recorded(error.what()));
    }
}

void Recorder::note_present(const probe::Machine& machine, const Steps& steps) {
    update(machine, [&](std::optional<History>& history) {
        if (history) {
            catch_up(*history, machine);
        } else {
            history = {.latest = snapshot_of(own_distributions(machine.distributions, *machine.interpreter), {})};
        }
        keep_edits(history->latest, machine, steps);
    });
}

void Recorder::record(const probe::Machine& machine, const std::vector<TriedImport>& imports,
                      const RecordedPackages& origins, bool failed_before) {
    update(machine, [&](std::optional<History>& history) {
        if (!history) return;
        auto present = snapshot_of(own_distributions(machine.distributions, *machine.interpreter), history->latest);
        for (auto& [name, package] : present) {
            const auto origin = origins.find(name);
            if (origin == origins.end()) continue;
            package.edits = origin->second.edits;
            if (package.sha256.empty()) package.sha256 = origin->second.sha256;
            const auto address = url::public_address(origin->second.url);
            if (package.url.empty() && url::mask_secrets(address) == address) package.url = address;
        }
        auto& entries = history->entries;
        HistoryEntry entry{.time = sys::unix_time(), .command = command_, .failed_before = failed_before};
        const bool is_own = own_entry_ != 0 && own_entry_ == entries.size();
        const auto earlier = is_own ? history->state_before(own_entry_) : history->latest;
        entry.changes = changes_between(earlier, present);
        for (const auto& [name, origin] : origins) {
            if (differs_only_in_edits(name, earlier, present))
                entry.changes.push_back({.from = earlier.at(name), .to = present.at(name)});
        }
        if (is_own) entry.failed_before = entries.back().failed_before, entry.imported = entries.back().imported;
        if (is_working_) entry.imports_passed = true;
        for (const auto& tried : imports) {
            if (tried.trial.outcome == ImportTrial::Outcome::passed) add_once(entry.imported, tried.target.package);
            entry.imports_passed = entry.imports_passed != false && !tried.trial.has_failed();
        }
        // A check that is run again and again stays one entry.
        const bool repeats = !entries.empty() && entries.back().command == command_ && entries.back().changes.empty() &&
                             entry.changes.empty();
        if (is_own || repeats) entries.pop_back();
        has_changes_ = !entry.changes.empty();
        entries.push_back(std::move(entry));
        own_entry_ = entries.size();
        history->latest = std::move(present);
    });
}

void Recorder::record_working(const probe::Machine& machine, const std::vector<TriedImport>& imports) {
    if (!machine.interpreter || !machine.environment.unfinished_install.empty()) return;
    // A check holds no lock, so an install may have changed the packages while they were imported.
    const auto path_of = &probe::Distribution::metadata_path;
    if (!std::ranges::equal(probe::list_distributions(machine.interpreter->path), machine.distributions, {}, path_of,
                            path_of))
        return;
    is_working_ = true;
    note_present(machine);
    record(machine, imports);
}

}  // namespace fa_doctor::transaction
