#include "fa_doctor/transaction/patches.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/transaction/contents.hpp"
#include "fa_doctor/transaction/history_file.hpp"

namespace fa_doctor::transaction {
namespace {

constexpr uint64_t largest_patched_file = uint64_t{4} << 20;

bool may_be_patched(const RecordRow& row) {
    return row.hash.starts_with("sha256=") && row.size.value_or(0) <= largest_patched_file && row.is_payload() &&
           !row.path.starts_with('/') && !is_library_name(row.path);
}

std::vector<RecordRow> touched_among(const std::vector<RecordRow>& rows, const probe::Distribution& distribution) {
    const auto installed =
        sys::status(fs::path(distribution.metadata_path) / "RECORD").value_or(sys::FileStatus()).modified;
    Strings paths;
    for (const auto& row : rows) paths.push_back(row.path);
    const auto statuses = sys::statuses_below(distribution.root, paths);
    std::vector<RecordRow> touched;
    for (size_t each = 0; each < rows.size(); ++each) {
        const auto& status = statuses[each];
        if (status && (status->size != rows[each].size || status->modified > installed)) touched.push_back(rows[each]);
    }
    return touched;
}

/// The text of every RECORD in a folder.
std::string records_in(const fs::path& site) {
    std::string rows = "\n";
    for (const auto& name : sys::list_folder(site)) {
        if (name.ends_with(".dist-info")) rows += sys::read_file(site / name / "RECORD").value_or("") + "\n";
    }
    return rows;
}

}  // namespace

Strings edited_files(const probe::Distribution& distribution, Hashing hashing) {
    constexpr size_t files_worth_a_thread = 200;
    const auto root = sys::real_path(distribution.root);
    const auto record = distribution.record();
    std::vector<RecordRow> rows;
    for (const auto line : text::split(record, '\n')) {
        if (auto row = RecordRow::parse(line); may_be_patched(row)) rows.push_back(std::move(row));
    }
    if (hashing == Hashing::newer_files) rows = touched_among(rows, distribution);
    std::vector<std::optional<std::string>> hashes(rows.size());
    sys::in_parallel(rows.size(), rows.size() / files_worth_a_thread,
                     [&](size_t each) { hashes[each] = record_hash_of(path_of_row(root, rows[each].path)); });
    Strings edited;
    std::string all_rows;
    for (size_t each = 0; each < rows.size(); ++each) {
        const auto& hash = hashes[each];
        if (!hash || *hash == rows[each].hash) continue;
        if (all_rows.empty()) all_rows = records_in(root);
        const bool is_another_packages = text::contains(all_rows, fmt::format("\n{},{}", rows[each].path, *hash));
        if (!is_another_packages) edited.push_back(path_of_row(root, rows[each].path));
    }
    return edited;
}

fs::path keep_patches(const Strings& files, const fs::path& site, const std::string& label) {
    auto time = text::replace_all(sys::format_time(sys::unix_time()), " UTC", "");
    time = text::replace_all(text::replace_all(time, ":", ""), " ", "T");
    const auto name = fmt::format("{}-{}", text::replace_all(label, "/", "_"), time);
    const auto parent = state_folder() / "patches";
    sys::make_folders(parent);
    auto folder = parent / name;
    for (int number = 2; !sys::make_new_folder(folder); ++number) folder = parent / fmt::format("{}-{}", name, number);
    const auto root = sys::real_path(site);
    for (const auto& file : files) {
        const auto copy = folder / (text::is_inside(file, root) ? fs::path(file).lexically_relative(root)
                                                                : fs::path(file).relative_path());
        sys::make_folders(copy.parent_path());
        sys::copy_file(file, copy);
    }
    sys::sync_files(folder, sys::files_below(folder));
    return folder;
}

}  // namespace fa_doctor::transaction
