#include "fa_doctor/transaction/changes.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/transaction/develop_installs.hpp"

namespace fa_doctor::transaction {
namespace {

/// Whether installers copy a file byte for byte. They rewrite scripts, bytecode and most of .dist-info.
bool is_copied_as_it_is(const std::string& path, const PackageChange& change, const Target& target) {
    if (text::is_inside(path, change.dist_info)) return path == fs::path(change.dist_info) / "METADATA";
    return !text::is_inside(path, target.folders.at("scripts")) && !path.ends_with(".pyc");
}

/// Compiled files would go stale with their source, so they leave with it.
void remove_bytecode(PackageChange& change) {
    for (const auto& compiled : bytecode_of(changed_paths(change))) change.removed.insert(compiled);
}

/// The folder for the top of a wheel. `wheel_file` is the text of its WHEEL.
const std::string& root_for(std::string_view wheel_file, const Target& target) {
    const auto is_pure = text::before(text::after(wheel_file, "Root-Is-Purelib:"), "\n");
    return target.folders.at(text::lower(text::trim(is_pure)) == "true" ? "purelib" : "platlib");
}

fs::path folder_for(const binary::WheelFile& file, const PackageChange& change, const Target& target) {
    if (file.scheme == "headers") return fs::path(target.folders.at("include")) / change.metadata.name;
    if (file.scheme != "site") return target.folders.at(file.scheme);
    if (file.member->name == file.path) return fs::path(change.dist_info).parent_path();
    return target.folders.at(std::string(text::split(file.member->name, '/')[1]));  // X.data/purelib or platlib
}

bool is_own(const std::string& path, const Target& target) {
    return std::ranges::any_of(target.folders, [&](const auto& entry) { return text::is_inside(path, entry.second); });
}

void add_removed(PackageChange& change, const probe::Distribution& old, const Target& target) {
    const auto root = sys::real_path(old.root);
    for (const auto& file : old.files()) {
        const auto path = path_of_row(root, file);
        if (text::is_inside(path, root) || is_own(path, target)) change.removed.insert(path);
    }
    const auto metadata = root / fs::path(old.metadata_path).filename();
    change.removed.insert(metadata);
    for (const auto& path : sys::files_below(metadata)) change.removed.insert(path);
}

/// Whether the new file equals the one at `path`, as the __init__.py does that all packages of one namespace bring.
bool is_in_place_already(const std::string& path, const PackageChange& change) {
    auto contents = change.written.at(path);
    if (const auto staged = change.staged.find(path); !contents && staged != change.staged.end()) {
        const auto size_of = [](const std::string& file) { return sys::status(file).value_or(sys::FileStatus()).size; };
        if (size_of(staged->second) == size_of(path)) contents = fingerprint_of(staged->second);
    }
    return contents && contents == fingerprint_of(path);
}

/// The .egg-link in the target that leads to this distribution's checkout; empty unless it is a develop install.
std::string egg_link_to(const probe::Distribution& installed, const Target& target) {
    if (!installed.metadata_path.ends_with(".egg-info")) return "";
    for (const auto& link : egg_links_of(installed.metadata.name, target.sites())) {
        if (checkout_of(link, sys::read_file(link).value_or("")) == sys::real_path(installed.root)) return link;
    }
    return "";
}

}  // namespace

Strings changed_paths(const PackageChange& change) {
    Strings paths;
    for (const auto& [path, contents] : change.written) paths.push_back(path);
    paths.insert(paths.end(), change.removed.begin(), change.removed.end());
    return paths;
}

PackageChange change_of_wheel(const binary::WheelArchive& wheel, const Target& target) {
    const auto wheel_file = std::ranges::find(wheel.files(), wheel.dist_info() + "/WHEEL", &binary::WheelFile::path);
    const auto& root = root_for(binary::read_member(wheel.source(), *wheel_file->member), target);
    PackageChange change{.metadata = wheel.metadata(), .dist_info = fs::path(root) / wheel.dist_info()};
    for (const auto& file : wheel.files()) change.written[folder_for(file, change, target) / file.path];
    return change;
}

PackageChange change_of_staged(const probe::Distribution& staged, const Target& target) {
    const fs::path staged_info = staged.metadata_path;
    const auto& root = root_for(sys::read_file(staged_info / "WHEEL").value_or(""), target);
    const auto python_folder = fs::path(staged.root).parent_path();
    // lib/python3.12/site-packages, or Lib/site-packages.
    const auto prefix = sys::on_windows ? python_folder.parent_path() : python_folder.parent_path().parent_path();
    const std::pair<std::string, std::string> places[] = {
        {staged.root, root},
        {prefix / sys::scripts_folder, target.folders.at("scripts")},
        {prefix / "include/site" / python_folder.filename(), target.folders.at("include")},
        {prefix, target.folders.at("data")}};
    PackageChange change{.metadata = staged.metadata, .dist_info = root / staged_info.filename()};
    const std::string installer_file = fs::path(change.dist_info) / "INSTALLER";
    const auto record = staged.record();
    std::string rows;
    for (const auto line : text::split(record, '\n')) {
        const auto row = RecordRow::parse(line);
        if (row.path.empty()) continue;
        const auto from = path_of_row(staged.root, row.path);
        const auto* place =
            std::ranges::find_if(places, [&](const auto& each) { return text::is_inside(from, each.first); });
        const auto status = sys::link_status(from);
        if (!status || status->folder) continue;
        if (place == std::end(places))
            throw Error(Exit::failed, "installer", "the installer wrote " + from + ", outside its prefix");
        const auto path = place->second + from.substr(place->first.size());
        change.staged[path] = from;
        // Recovery goes by RECORD's hashes, so a file is read only where its row is of no use, as in a patched wheel.
        const bool is_recorded = row.hash.starts_with("sha256=") && row.size == status->size;
        change.written[path] =
            is_recorded || !is_copied_as_it_is(path, change, target) ? std::nullopt : fingerprint_of(from);
        // INSTALLER stays out of RECORD until the commit; recovery knows our copy by that.
        if (path == installer_file) continue;
        const auto relative = place == places ? "" : fs::path(path).lexically_relative(root).string();
        rows += relative.empty() || relative == row.path
                    ? std::string(text::trim(line, "\r"))
                    : fmt::format("\"{}\",{},{}", text::replace_all(relative, "\"", "\"\""), row.hash,
                                  row.size ? std::to_string(*row.size) : "");
        rows += "\n";
    }
    sys::remove_tree(staged_info / "RECORD");  // it may be a hard link into uv's cache
    sys::write_file(staged_info / "RECORD", rows);
    return change;
}

PackageChange removal_of(const probe::Distribution& installed, const Target& target) {
    // Undoing empties `dist_info`, so that must never be the .egg-info in a checkout.
    if (auto link = egg_link_to(installed, target); !link.empty())
        return {.metadata = installed.metadata, .dist_info = std::move(link)};
    PackageChange change{.metadata = installed.metadata, .dist_info = sys::real_path(installed.metadata_path)};
    const auto root = sys::real_path(installed.root);
    if (root != target.site() && root != target.folders.at("purelib")) {
        throw Error(Exit::failed, "read-only",
                    fmt::format("{} would have to be removed from {}, which is another environment's",
                                installed.metadata.name, root));
    }
    return change;
}

void add_replaced(PackageChange& change, const probe::Machine& machine, const Target& target) {
    const auto& search_path = machine.interpreter->path;
    const auto is_site = [&](const std::string& entry) { return sys::real_path(entry) == target.site(); };
    const auto site_position = std::find_if(search_path.begin(), search_path.end(), is_site);
    for (const auto& old : machine.distributions) {
        if (old.metadata.name != change.metadata.name || !egg_link_to(old, target).empty()) continue;
        const auto root = sys::real_path(old.root);
        if (text::is_inside(root, target.site()) || text::is_inside(root, target.folders.at("purelib"))) {
            add_removed(change, old, target);
        } else if (site_position != search_path.end() &&
                   std::find(search_path.begin(), site_position, old.root) != site_position) {
            throw Error(
                Exit::failed, "shadowed",
                fmt::format(
                    "the {} in {} would still be imported first; uninstall it, or take that folder off Python's path",
                    change.metadata.name, old.root));
        }
    }
    for (const auto& link : egg_links_of(change.metadata.name, target.sites())) change.removed.insert(link);
    for (const auto& stray : sys::files_below(change.dist_info)) change.removed.insert(stray);
    remove_bytecode(change);
}

std::map<std::string, std::string> keep_other_distributions_files(Changes& changes, const probe::Machine& machine) {
    std::multimap<std::string_view, PackageChange*> changers;
    for (auto& change : changes) {
        for (const auto& [path, contents] : change.written) changers.emplace(path, &change);
        for (const auto& path : change.removed) {
            if (!change.written.contains(path)) changers.emplace(path, &change);
        }
    }
    std::map<std::string, std::string> overwritten;
    std::vector<std::pair<PackageChange*, std::string>> spared;
    for (const auto& other : machine.distributions) {
        const auto replaces_it = [&](const PackageChange& change) {
            return change.metadata.name == other.metadata.name;
        };
        if (std::ranges::any_of(changes, replaces_it)) continue;
        const auto root = sys::real_path(other.root);
        for (const auto& file : other.files()) {
            const auto path = path_of_row(root, file);
            const auto [first, last] = changers.equal_range(path);
            for (auto each = first; each != last && !file.ends_with(".pyc"); ++each) {
                auto& change = *each->second;
                spared.emplace_back(&change, path);
                if (change.written.contains(path) && !is_in_place_already(path, change))
                    overwritten.emplace(other.metadata.name, change.metadata.name);
            }
        }
    }
    for (const auto& [change, path] : spared) change->removed.erase(path);
    return overwritten;
}

std::optional<std::string> path_in_torch(const PackageChange& change, const probe::Machine& machine,
                                         const Target& target) {
    if (change.metadata.name == "torch") return std::nullopt;
    Strings folders{target.journal()};
    for (const char* module : {"torch", "torchgen", "functorch"}) folders.push_back(fs::path(target.site()) / module);
    if (machine.environment.torch) folders.push_back(sys::real_path(machine.environment.torch->location));
    if (const auto* torch = probe::find_distribution(machine.distributions, "torch")) {
        folders.push_back(sys::real_path(torch->metadata_path));
    }
    for (const auto& path : changed_paths(change)) {
        if (std::ranges::any_of(folders, [&](const std::string& folder) { return text::is_inside(path, folder); })) {
            return path;
        }
    }
    return std::nullopt;
}

}  // namespace fa_doctor::transaction
