#include "fa_doctor/transaction/recovery.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/journal.hpp"

namespace fa_doctor::transaction {
namespace {

bool has_all_its_files(const std::string& dist_info) {
    const auto record = read_record(dist_info);
    return !record.empty() && std::ranges::all_of(record, [](const auto& row) {
        return row.first.ends_with(".pyc") || sys::link_status(row.first).has_value();
    });
}

/// The version that undoing would bring back.
std::optional<Version> old_version(const PlannedPackage& package) {
    for (const auto& path : package.replaced) {
        const auto folder = fs::path(path).parent_path().filename().string();
        const auto [name, version] = text::cut(text::before(folder, ".dist-info"), "-");
        if (folder.ends_with(".dist-info") && normalize_name(name) == package.name) return Version::parse(version);
    }
    return std::nullopt;
}

/// Works out what has happened to an environment since an install in it was killed.
class Survey {
public:
    explicit Survey(const Journal& journal)
        : journal_(journal), plan_(journal.plan()), distributions_(probe::list_distributions(plan_.sites)) {
        sort_distributions();
        find_changed_files();
        keep_edited_packages();
        keep_needed_packages();
        spare_unknown_files();
    }

    Spared spared;
    Strings reasons;  // why each package stays
    std::vector<const PlannedPackage*> ours_that_stay;

private:
    const PlannedPackage* planned_at(const fs::path& dist_info) const {
        const auto found = std::ranges::find(plan_.packages, dist_info, &PlannedPackage::dist_info);
        return found == plan_.packages.end() ? nullptr : &*found;
    }

    /// Whether the distribution in a planned place is the one that our installer wrote, or began to write.
    bool is_ours(const PlannedPackage& package) const {
        const auto& dist_info = package.dist_info;
        if (!sys::exists(dist_info / "RECORD") || journal_.has_own_record(dist_info)) return true;
        return !plan_.is_installed && (!lists_installer(dist_info) || came_from_journal(dist_info));
    }

    bool is_finished(const PlannedPackage& package) const {
        return sys::exists(package.dist_info / "RECORD") && (plan_.is_installed || lists_installer(package.dist_info));
    }

    bool was_moved_aside(const fs::path& metadata) const {
        return journal_.holds_copy_of(metadata) || journal_.holds_copy_of(metadata / "METADATA") ||
               journal_.holds_copy_of(metadata / "PKG-INFO");
    }

    void keep(const fs::path& metadata, const std::string& name, const char* reason) {
        for (const auto& path : sys::files_below(metadata)) spared.files.insert(path);
        for (const char* file : {"INSTALLER", "direct_url.json"}) {
            spared.files.insert(metadata / file);  // write_origin may still add these
        }
        const auto found = std::ranges::find(distributions_, metadata.string(), &probe::Distribution::metadata_path);
        if (found != distributions_.end()) {
            for (const auto& file : found->files()) spared.files.insert(path_of_row(found->root, file));
            append(requirements_, found->metadata.requirements);
        }
        const bool is_planned = std::ranges::count(plan_.packages, name, &PlannedPackage::name) > 0;
        if (is_planned && spared.packages.insert(name).second) reasons.push_back(name + ", " + reason);
    }

    void keep_ours(const PlannedPackage& package, const char* reason) {
        keep(package.dist_info, package.name, reason);
        ours_that_stay.push_back(&package);
    }

    /// Each distribution was there before, or is ours, or has been installed since.
    void sort_distributions() {
        for (const auto& metadata : metadata_entries(plan_.sites)) {
            const bool is_dist_info = metadata.ends_with(".dist-info");
            if (is_dist_info && !sys::exists(fs::path(metadata) / "METADATA")) continue;
            const bool is_earlier = plan_.earlier_metadata.contains(metadata);
            const auto* planned = planned_at(metadata);
            if (is_earlier && !was_moved_aside(metadata)) {
                for (const auto& [path, hash] : read_record(metadata)) files_of_earlier_.insert(path);
            } else if (planned != nullptr && is_ours(*planned)) {
                ours_.push_back(planned);
            } else if (!is_earlier || !is_dist_info || has_all_its_files(metadata)) {
                const auto entry = fs::path(metadata).filename().string();
                const auto name = text::before(entry, entry.ends_with(".egg-link") ? ".egg" : "-");
                keep(metadata, normalize_name(text::before(name, ".egg")), "which was installed since");
            }
        }
    }

    /// Finds the files in planned places that differ from the plan's fingerprint or, without one, from RECORD's hash.
    void find_changed_files() {
        std::map<std::string, Strings> hashes;  // two packages may bring one path
        std::set<std::string> listed;
        // Staged files are moved in after their RECORD, so one that no RECORD lists cannot be ours.
        const bool was_staged = !plan_.is_installed && sys::exists(plan_.folder / "stage");
        for (const auto& package : plan_.packages) {
            for (const auto& [path, hash] : read_record(package.dist_info)) {
                listed.insert(path);
                if (!hash.empty() && !text::is_inside(path, package.dist_info.native())) hashes[path].push_back(hash);
            }
        }
        for (const auto& [path, contents] : plan_.written) {
            const bool is_generated = path.ends_with(".pyc") || planned_at(fs::path(path).parent_path()) != nullptr;
            if (is_generated || spared.files.contains(path) || journal_.is_old_file_in_place(path)) continue;
            if (contents) {
                if (fingerprint_of(path).value_or(*contents) != *contents) changed_files_.insert(path);
            } else if (const auto recorded = hashes.find(path); recorded != hashes.end()) {
                const auto hash = record_hash_of(path);
                if (hash && !has(recorded->second, *hash)) changed_files_.insert(path);
            } else if (was_staged && !listed.contains(path) && sys::link_status(path)) {
                changed_files_.insert(path);
            }
        }
    }

    /// Undoing the rest of an edited package would leave a mix of two versions, so all of it stays.
    void keep_edited_packages() {
        std::map<std::string, int> owners;
        for (const auto* package : ours_) {
            for (const auto& [path, hash] : read_record(package->dist_info)) ++owners[path];
        }
        for (const auto* package : ours_) {
            if (spared.packages.contains(package->name) || !is_finished(*package)) continue;
            bool is_edited = false;
            for (const auto& [path, hash] : read_record(package->dist_info)) {
                const bool is_shared =
                    spared.files.contains(path) || files_of_earlier_.contains(path) || owners[path] > 1;
                finished_files_.insert(path);
                is_edited = is_edited || (!is_shared && changed_files_.contains(path));
            }
            if (is_edited) keep_ours(*package, "whose files were changed since");
        }
    }

    /// Keeps what the packages that stay require. Markers are ignored, since nothing records the user's extras.
    void keep_needed_packages() {
        while (!requirements_.empty()) {
            const auto need = Requirement::parse_leniently(requirements_.back());
            requirements_.pop_back();
            for (const auto* package : ours_) {
                if (!need || need->name != package->name || spared.packages.contains(package->name)) continue;
                const auto old = old_version(*package);
                if ((!old || !need->specifier.contains(*old)) && has_all_its_files(package->dist_info)) {
                    keep_ours(*package, "which a package that stays needs");
                }
            }
        }
    }

    /// A changed file is the user's, unless an installer was cut off while writing it.
    void spare_unknown_files() {
        for (const auto& path : changed_files_) {
            const auto& contents = plan_.written.at(path);
            const bool is_cut_short = contents && !plan_.is_installed && !finished_files_.contains(path) &&
                                      sys::link_status(path).value_or(sys::FileStatus()).size < contents->size;
            if (!is_cut_short) spared.files.insert(path);
        }
    }

    const Journal& journal_;
    const JournalPlan& plan_;
    std::vector<probe::Distribution> distributions_;
    std::vector<const PlannedPackage*> ours_;
    std::set<std::string> files_of_earlier_;
    std::set<std::string> finished_files_;
    std::set<std::string> changed_files_;
    Strings requirements_;  // of the packages that stay, still to be looked at
};

}  // namespace

std::optional<std::string> recover(const fs::path& journal_folder) {
    if (!sys::exists(journal_folder)) return std::nullopt;
    const auto journal = Journal::reopen(journal_folder);
    if (!journal) {  // the install was killed before its first change, or after its last
        sys::remove_tree(journal_folder);
        return "The journal of an install that was cut short was removed.";
    }
    if (journal->is_committed()) {
        journal->commit();
        return "An install that was cut short after it had succeeded was finished.";
    }
    sys::log_info("Undoing an install that was cut short");
    const Survey survey(*journal);
    for (const auto& package : journal->plan().packages) {
        const bool stays = survey.spared.files.contains(package.dist_info / "RECORD");
        const bool needs_origin =
            has(survey.ours_that_stay, &package) || (stays && came_from_journal(package.dist_info));
        if (needs_origin) write_origin(package.dist_info, package.origin, journal_folder);
    }
    journal->roll_back(survey.spared);
    if (survey.reasons.empty()) return "An install that was cut short was undone.";
    return fmt::format("An install that was cut short was undone, except for {}.", text::join(survey.reasons, "; "));
}

}  // namespace fa_doctor::transaction
