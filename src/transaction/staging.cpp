#include "fa_doctor/transaction/staging.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/probe/damage.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/preview.hpp"
#include "fa_doctor/transaction/recorder.hpp"
#include "fa_doctor/transaction/snapshot.hpp"
#include "fa_doctor/transaction/transaction.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

using PackageSource = LockedPackage::Source;

std::vector<probe::Distribution> distributions_below(const fs::path& prefix) {
    if (sys::on_windows) return probe::list_distributions({sys::real_path(prefix / "Lib/site-packages")});
    Strings folders;
    for (const char* library : {"lib", "lib64", "local/lib"}) {
        for (const auto& python : sys::list_folder(prefix / library)) {
            for (const char* site : {"site-packages", "dist-packages"}) {
                if (const auto folder = prefix / library / python / site; sys::is_folder(folder))
                    add_once(folders, sys::real_path(folder));
            }
        }
    }
    return probe::list_distributions(folders);
}

/// Those that the user listed, else those that the index gave for every file.
Strings hashes_to_check(const LockedPackage& package, const plan::Request& request, bool by_url) {
    auto hashes = request.hashes_of(package.name);
    if (hashes.empty() && !by_url && std::ranges::none_of(package.files, &std::string::empty, &PackageFile::sha256)) {
        for (const auto& file : package.files) hashes.push_back(file.sha256);
    }
    return hashes;
}

}  // namespace

StagingArea::StagingArea(const probe::Machine& machine, const Target& target, installer::Installer& installer)
    : machine_(machine),
      target_(target),
      installer_(installer),
      folder_(fs::path(target.journal()) / "stage"),
      first_existing_(sys::nearest_existing(target.site())) {}

StagingArea::~StagingArea() {
    if (folders_made_ == 0) return;
    try {
        sys::remove_tree(folder_);
        for (auto folder = folder_.parent_path(); folder != first_existing_; folder = folder.parent_path())
            sys::remove_if_empty(folder);
    } catch (const Error& error) {
        sys::log_info(error.what());  // the next install clears it up
    }
}

fs::path StagingArea::new_folder() {
    auto folder = folder_ / std::to_string(++folders_made_);
    sys::make_folders(folder);
    return folder;
}

fs::path StagingArea::install(const std::string& requirements, const Strings& options, const std::string& failure) {
    auto prefix = new_folder();
    installer_.install_into(prefix, requirements, options, failure);
    if (has(options, "--no-cache-dir") || !installer_.uses_uv()) return prefix;
    // uv links installed files to its cache, so whatever damaged one in place has damaged both.
    const auto staged = distributions_below(prefix);
    const auto is_damaged = [&](const probe::Distribution& each) {
        const auto damage = probe::find_damage(each, staged, probe::Files::loadable);
        return damage && damage->kind != Damage::Kind::overwritten;
    };
    if (std::ranges::none_of(staged, is_damaged)) return prefix;
    sys::log_info("uv's cache holds a damaged copy, so it is passed over; `uv cache clean` removes it");
    sys::remove_tree(prefix);
    auto fresh = options;
    fresh.emplace_back("--no-cache-dir");
    return install(requirements, fresh, failure);
}

void StagingArea::restore(const probe::Distribution& staged, const RecordedPackage& recorded) {
    if (!recorded.contents.empty() && hash_of_contents(staged) != recorded.contents)
        unlike_recorded_.push_back(recorded.name);
    const auto files = recorded.edits.empty() ? Strings() : staged.files();
    for (const auto& [path, hash] : recorded.edits) {
        if (!has(files, path)) continue;
        const auto file = fs::path(staged.root) / path;
        const bool was_executable = sys::is_executable(file);
        sys::remove_tree(file);  // it is a hard link into uv's cache
        sys::copy_file(kept_edit(*machine_.interpreter, hash), file);
        if (was_executable) sys::make_executable(file);
    }
}

void StagingArea::take(const fs::path& prefix, const std::vector<LockedPackage>& packages,
                       const plan::Selection& selection) {
    const auto staged = distributions_below(prefix);
    for (const auto& package : packages) {
        const auto* distribution = probe::find_distribution(staged, package.name);
        if (distribution == nullptr)
            throw Error(Exit::failed, "installer",
                        "the installer reported no error, but did not install " + package.name);
        // The installer was given each package by itself, so it has marked them all as asked for.
        const auto* item = plan::item_of(selection, package.name);
        const auto* old = probe::find_distribution(machine_.distributions, package.name);
        const bool is_requested =
            (item != nullptr && item->is_direct) || (old != nullptr && (item == nullptr || !item->recorded) &&
                                                     sys::exists(fs::path(old->metadata_path) / "REQUESTED"));
        if (!is_requested) sys::remove_tree(fs::path(distribution->metadata_path) / "REQUESTED");
        if (item != nullptr && item->recorded) restore(*distribution, *item->recorded);
        auto& change = changes_.emplace_back(checked(change_of_staged(*distribution, target_), machine_, target_));
        change.origin.from_index = package.source == PackageSource::index;
        if (item != nullptr && item->source && item->is_editable) {
            const nlohmann::json origin{{"url", text::before(item->source->address, "#")},
                                        {"dir_info", {{"editable", true}}}};
            sys::write_atomically(fs::path(distribution->metadata_path) / "direct_url.json", origin.dump());
        } else if (package.source == PackageSource::archive && package.subdirectory.empty()) {
            change.origin = {.url = package.best_file().url, .sha256 = package.best_file().sha256};
        }
    }
}

void StagingArea::add_packages(const std::vector<LockedPackage>& packages, const plan::Request& request,
                               const plan::Selection& selection) {
    struct Group {
        std::vector<LockedPackage> packages;
        std::string requirements;
    };
    std::map<std::pair<Strings, bool>, Group> groups;
    const bool uses_uv = !packages.empty() && installer_.uses_uv();
    for (auto package : packages) {
        const auto* known = plan::item_of(selection, package.name);
        const auto item = known != nullptr ? *known : plan::RequestItem();
        // uv shares its cache with the user's own installs only if it is given a version; pip is quicker with a URL.
        const bool by_url = package.source != PackageSource::index || item.names_its_place() ||
                            (!uses_uv && request.hashes_of(package.name).empty());
        const auto hashes = hashes_to_check(package, request, by_url);
        Strings options(item.avoids_cache ? 1 : 0, "--no-cache-dir");
        // uv would take an earlier build of the folder, unless its metadata has changed since.
        if (uses_uv && package.source == PackageSource::folder)
            options.push_back("--reinstall-package=" + package.name);
        for (const auto& setting : item.config_settings) options.push_back("--config-settings=" + setting);
        auto& group = groups[{options, !uses_uv && !hashes.empty()}];  // pip wants a hash of all or of none
        group.packages.push_back(package);
        for (auto& file : package.files) file.url = installer_.address_for_installer(file.url);
        group.requirements += (package.is_editable ? "-e " : "") + plan::pin_of(package, by_url);
        group.requirements += installer::hash_options(hashes);
        group.requirements += "\n";
    }
    for (const auto& [key, group] : groups) {
        const auto what = group.packages.size() == 1 ? group.packages.front().name
                                                     : fmt::format("{} packages", group.packages.size());
        sys::log_info(fmt::format("Getting {} with {}", what, uses_uv ? "uv" : "pip"));
        take(install(group.requirements, key.first, "cannot get " + what), group.packages, selection);
    }
}

void StagingArea::add_wheels(const std::vector<LockedPackage>& packages,
                             const std::map<std::string, net::StoredFile>& files, const plan::Selection& selection,
                             const Catalog& catalog) {
    // A package that is meant to overwrite another's files is staged apart, and moved in after it.
    std::map<bool, std::vector<LockedPackage>> groups;
    for (auto package : packages) {
        const auto* spec = catalog.packages.find(package.name);
        package.files.front().sha256 = files.at(package.name).sha256;
        groups[spec != nullptr && !spec->overwrites.empty()].push_back(std::move(package));
    }
    for (const auto& [overwrites, group] : groups) {
        uint64_t bytes = 0;
        for (const auto& package : group) {
            const binary::OpenWheel wheel(files.at(package.name).path);
            for (const auto& file : wheel.archive.files()) bytes += file.member != nullptr ? file.member->size : 0;
        }
        sys::require_space(target_.site(), bytes);
        const auto links = new_folder();
        std::string requirements;
        for (const auto& package : group) {
            // The file may be called anything that we can read as a wheel's name, as with %2B for +. Installers are
            // stricter.
            const auto& path = files.at(package.name).path;
            auto name = WheelName::parse(text::file_name(path)).value();
            name.version_text = name.version.str();
            sys::make_alias(path, links / name.filename());
            requirements += package.name + " @ " + url::from_path((links / name.filename()).string()) + "\n";
            sys::log_info(fmt::format("Unpacking {} with {}", package.name, installer_.uses_uv() ? "uv" : "pip"));
        }
        take(install(requirements, {}, "the install failed"), group, selection);
    }
}

void StagingArea::add_leftover(const std::string& path) {
    const auto folder = sys::real_path(fs::path(path).parent_path()) / fs::path(path).filename();
    const auto files = sys::files_below(folder);
    changes_.insert(
        changes_.begin(),
        {.metadata = {.name = folder.filename()}, .dist_info = folder, .removed = {files.begin(), files.end()}});
}

void StagingArea::add_removal(const std::string& package) {
    const auto removal =
        checked(removal_of(*probe::find_distribution(machine_.distributions, package), target_), machine_, target_);
    changes_.insert(changes_.begin(), removal);
}

std::string StagingArea::write_preview() {
    auto changes = changes_;
    keep_other_distributions_files(changes, machine_);
    const auto view = new_folder();
    write_view(view, changes, machine_, target_);
    return view;
}

}  // namespace fa_doctor::transaction
