#include "fa_doctor/transaction/journal_plan.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/transaction/develop_installs.hpp"
#include "fa_doctor/util/url.hpp"
#include "journal_v1.hpp"

// A plan is a row of NUL-ended fields: the format's name, then pairs of a kind and a value. In format 2, "package"
// opens the entries of one package, "contents" describes the next "written", and "end" shows that nothing is cut off.
// A package with a "sha256" and no "url" is from an index.
namespace fa_doctor::transaction {
namespace {

constexpr const char* current_format = "fa-doctor-journal 2";

bool holds_path(const std::string& kind) { return !has(Strings{"package", "url", "sha256", "contents", "end"}, kind); }

/// Rewrites the paths for a journal that is now at `to`. False where a path lies outside the folder that was moved.
bool relocate(JournalEntries& entries, fs::path to) {
    const auto journal = std::ranges::find(entries, "journal", &JournalEntries::value_type::first);
    if (journal == entries.end() || !text::is_absolute(journal->second)) return false;
    fs::path from = journal->second;
    while (from.has_relative_path() && to.has_relative_path() && from.filename() == to.filename()) {
        from = from.parent_path();
        to = to.parent_path();
    }
    if (from == to) return true;
    for (auto& [kind, path] : entries) {
        if (!holds_path(kind)) continue;
        if (from.has_relative_path() && !text::is_inside(path, from.native())) return false;
        path = sys::absolute_path(to / fs::path(path).lexically_relative(from));
    }
    return true;
}

std::optional<JournalPlan> plan_of_entries(const JournalEntries& entries, const fs::path& folder) {
    JournalPlan plan{.folder = folder};
    std::optional<Fingerprint> contents;
    for (const auto& [kind, value] : entries) {
        if (kind == "saved") plan.saved.push_back(value);
        if (kind == "new-folder") plan.new_folders.push_back(value);
        if (kind == "earlier-metadata") plan.earlier_metadata.insert(value);
        if (kind == "site") plan.sites.push_back(value);
        if (kind == "root") plan.roots.push_back(value);
        if (kind == "written") plan.written[value] = std::exchange(contents, std::nullopt);
        if (kind == "contents") {
            const auto size = text::number<uint64_t>(text::before(value, " "));
            const auto crc = text::number<uint32_t>(text::after(value, " "), 16);
            if (!size || !crc) return std::nullopt;
            contents = Fingerprint{.size = *size, .crc = *crc};
        }
        if (kind == "package") plan.packages.push_back({.name = value});
        if (plan.packages.empty()) continue;
        auto& package = plan.packages.back();
        if (kind == "dist-info") package.dist_info = value;
        if (kind == "url") package.origin.url = value;
        if (kind == "sha256") package.origin.sha256 = value;
        if (kind == "sha256") package.origin.from_index = package.origin.url.empty() && !value.empty();
        if (kind == "replaced") package.replaced.push_back(value);
    }
    if (entries.back().first != "end" || std::ranges::count(plan.packages, fs::path(), &PlannedPackage::dist_info) > 0)
        return std::nullopt;
    return plan;
}

bool is_file_or_link(const std::string& path) {
    const auto status = sys::link_status(path);
    return status && !status->folder;
}

/// easy-install.pth is shared by all develop installs, so it is rewritten once for all the .egg-links that go.
std::map<std::string, std::string> path_files_without(const std::set<std::string>& removed) {
    std::map<std::string, std::string> texts;
    for (const auto& link : removed) {
        if (!link.ends_with(".egg-link")) continue;
        const auto file = path_file_beside(link);
        const auto before = texts.contains(file) ? texts.at(file) : sys::read_file(file).value_or("");
        const auto after = without_checkout(file, before, checkout_of(link, sys::read_file(link).value_or("")));
        if (after != before) texts[file] = after;
    }
    return texts;
}

}  // namespace

Strings metadata_entries(const Strings& sites) {
    Strings paths;
    for (const fs::path site : sites) {
        for (const auto& name : sys::list_folder(site)) {
            if (name.ends_with(".dist-info") || name.ends_with(".egg-info") || name.ends_with(".egg") ||
                name.ends_with(".egg-link")) {
                paths.push_back(site / name);
            }
        }
    }
    return paths;
}

JournalPlan make_journal_plan(const Changes& changes, const Target& target) {
    JournalPlan plan{.folder = target.journal(), .sites = target.sites()};
    for (const auto& [scheme, folder] : target.folders) add_once(plan.roots, folder);
    for (const auto& path : metadata_entries(plan.sites)) plan.earlier_metadata.insert(path);

    std::set<std::string> saved;
    std::set<std::string> folders;  // that get a file or its bytecode
    for (const auto& change : changes) {
        PlannedPackage package{.name = change.metadata.name, .dist_info = change.dist_info, .origin = change.origin};
        package.origin.url = url::public_address(package.origin.url);
        std::ranges::copy_if(change.removed, std::back_inserter(package.replaced), is_file_or_link);
        saved.insert(package.replaced.begin(), package.replaced.end());
        plan.packages.push_back(std::move(package));
        for (const auto& [path, contents] : change.written) {
            // Of a path that two wheels hold, either's contents may land.
            const auto [entry, is_first] = plan.written.emplace(path, contents);
            if (!is_first && entry->second != contents) entry->second.reset();
            if (!saved.contains(path) && is_file_or_link(path)) saved.insert(path);
            folders.insert(path.substr(0, path.rfind('/')) + (path.ends_with(".py") ? "/__pycache__" : ""));
        }
    }
    std::set<std::string> new_folders;
    for (fs::path folder : folders) {
        while (!sys::is_folder(folder) && new_folders.insert(folder).second) folder = folder.parent_path();
    }
    plan.rewritten = path_files_without(saved);
    for (const auto& [path, contents] : plan.rewritten) {
        saved.insert(path);
        plan.written[path] = fingerprint_of_text(contents);
    }
    // On Windows, a file whose name changes only in case is saved once, under its old name.
    std::set<std::string> keys;
    for (const auto& package : plan.packages) {
        for (const auto& path : package.replaced) keys.insert(sys::path_key(path));
    }
    std::erase_if(saved, [&](const std::string& path) {
        const auto replaces_it = [&](const PackageChange& change) { return change.removed.contains(path); };
        return keys.contains(sys::path_key(path)) && std::ranges::none_of(changes, replaces_it);
    });
    plan.saved = {saved.begin(), saved.end()};
    plan.new_folders = {new_folders.rbegin(), new_folders.rend()};
    return plan;
}

void write_plan(const fs::path& path, const JournalPlan& plan) {
    auto fields = std::string(current_format) + '\0';
    const auto add = [&](const std::string& kind, const std::string& value) { fields += kind + '\0' + value + '\0'; };
    const auto add_each = [&](const std::string& kind, const auto& values) {
        for (const auto& value : values) add(kind, value);
    };
    add("journal", plan.folder);
    add_each("site", plan.sites);
    add_each("root", plan.roots);
    add_each("earlier-metadata", plan.earlier_metadata);
    add_each("saved", plan.saved);
    add_each("new-folder", plan.new_folders);
    for (const auto& [written, contents] : plan.written) {
        if (contents) add("contents", fmt::format("{} {:08x}", contents->size, contents->crc));
        add("written", written);
    }
    for (const auto& package : plan.packages) {
        add("package", package.name);
        add("dist-info", package.dist_info);
        add("url", package.origin.url);
        add("sha256", !package.origin.url.empty() ? package.origin.sha256 : package.origin.from_index ? "unknown" : "");
        add_each("replaced", package.replaced);
    }
    add("end", "");
    sys::write_atomically(path, fields);
}

JournalPlan read_plan(const fs::path& path) {
    const auto contents = sys::read_file(path, size_t{1} << 30).value_or("");
    std::string_view rest = contents;
    const auto format = text::take_field(rest, '\0');
    JournalEntries entries;
    while (!rest.empty()) {
        const auto kind = text::take_field(rest, '\0');
        entries.emplace_back(kind, text::take_field(rest, '\0'));
    }
    const auto folder = path.parent_path();
    std::optional<JournalPlan> plan;
    if (relocate(entries, folder)) {
        if (format == current_format) plan = plan_of_entries(entries, folder);
        if (format == "fa-doctor-journal 1") plan = convert_journal_v1(entries, folder);
    }
    if (plan) return std::move(*plan);
    throw Error(Exit::failed, "journal",
                fmt::format("{} is damaged or from a newer fa-doctor, so the old files in it cannot be put back; "
                            "move it away, then install with --reinstall",
                            folder.string()));
}

}  // namespace fa_doctor::transaction
