#include "journal_v1.hpp"

#include "fa_doctor/sys/files.hpp"

// Format 1 names one package, and shows its dependencies only by their .dist-info among the "swept" folders.
// It records neither the contents of files nor the RECORDs that were installed.
namespace fa_doctor::transaction {
namespace {

Strings values_of(const JournalEntries& entries, std::string_view wanted) {
    Strings values;
    for (const auto& [kind, value] : entries) {
        if (kind == wanted) values.push_back(value);
    }
    return values;
}

/// The only mark is the named package's direct_url.json, which pip and uv lay out otherwise. Dependencies had none.
bool has_mark_of_v1(const fs::path& dist_info, bool is_dependency) {
    const auto origin = sys::read_file(dist_info / "direct_url.json");
    return origin ? origin->starts_with(R"({"archive_info":{)") : is_dependency;
}

}  // namespace

std::optional<JournalPlan> convert_journal_v1(const JournalEntries& entries, const fs::path& folder) {
    const auto names = values_of(entries, "package");
    if (names.size() != 1) return std::nullopt;
    JournalPlan plan{.folder = folder,
                     .saved = values_of(entries, "saved"),
                     .new_folders = values_of(entries, "new-folder"),
                     .sites = {folder.parent_path()},
                     .roots = {folder.parent_path()}};
    for (const auto& path : plan.saved) plan.written[path];
    for (const auto& path : values_of(entries, "new")) plan.written[path];

    plan.packages = {{.name = names.front(), .dist_info = folder / "unknown.dist-info", .replaced = plan.saved}};
    for (const fs::path swept : values_of(entries, "swept")) {
        if (swept.extension() != ".dist-info") continue;
        add_once(plan.sites, swept.parent_path());
        const auto name = normalize_name(text::before(swept.filename().string(), "-"));
        if (name == names.front()) {
            plan.packages.front().dist_info = swept;
        } else {
            plan.packages.push_back({.name = name, .dist_info = swept});
        }
        if (has_mark_of_v1(swept, name != names.front())) plan.own_records.insert(hash_of_record(swept));
    }

    // "kept" files lay in the swept folders before. Undoing leaves a saved file alone that has no copy in the journal.
    append(plan.saved, values_of(entries, "kept"));

    // Only .dist-info folders were listed, so every other kind of metadata is taken to have been there before.
    for (const auto& path : values_of(entries, "earlier-metadata")) plan.earlier_metadata.insert(path);
    for (const auto& path : metadata_entries(plan.sites)) {
        if (!path.ends_with(".dist-info")) plan.earlier_metadata.insert(path);
    }
    return plan;
}

}  // namespace fa_doctor::transaction
