#include "fa_doctor/index/bundle.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/index/listings.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

std::string folder_of(const std::string& path) { return sys::is_folder(path) ? path : text::parent_path(path); }

std::vector<Wheel> wheels_in_folder(const std::string& folder) {
    const auto release = std::make_shared<Release>(Release{.publisher = folder});
    std::vector<Wheel> wheels;
    for (const auto& name : sys::list_folder(folder)) {
        auto wheel = wheel_named(name, release);
        const auto status = wheel ? sys::status(folder + "/" + name) : std::nullopt;
        if (!status || !status->regular) continue;
        wheel->listed_url = url::from_path(folder + "/" + name);
        wheel->size = status->size;
        wheels.push_back(std::move(*wheel));
    }
    return wheels;
}

std::vector<Wheel> wheels_on_page(const std::string& path) {
    const auto page = sys::read_file(path);
    if (!page) throw input_error(fmt::format("--find-links {}: no such folder or page", path));
    return linked_wheels(links_in(*page), url::from_path(path), path);
}

void verify_bundle(const std::string& path, const Strings& chosen) {
    const auto folder = folder_of(path);
    const Checksums checksums(folder);
    if (!sys::exists(checksums.path())) return;
    for (const auto& file : checksums.files()) {
        if (const auto name = WheelName::parse(file); name && has(chosen, name->package())) continue;
        const auto listed = checksums.hash_of(file);
        if (listed.empty() && file.ends_with(".whl")) {
            sys::log_info(fmt::format("Not verified, since {} does not list it: {}", checksums.path(), file));
        }
        if (listed.empty() || sys::hash_of_file(folder + "/" + file) == listed) continue;
        throw Error(Exit::failed, "hash",
                    fmt::format("{}/{} does not have the SHA-256 that {} gives it", folder, file, checksums.path()));
    }
}

}  // namespace

std::string local_path(const std::string& place) { return sys::absolute_path(url::path_of(place)); }

LocalWheels read_bundle(const std::string& path) {
    LocalWheels local{.wheels = sys::is_folder(path) ? wheels_in_folder(path) : wheels_on_page(path)};
    const auto folder = folder_of(path);
    const Checksums checksums(folder);
    for (auto& wheel : local.wheels) {
        const auto file = url::is_remote(wheel.listed_url) ? "" : url::to_path(wheel.listed_url);
        if (!file.starts_with(folder + "/")) continue;
        const auto listed = checksums.hash_of(file.substr(folder.size() + 1));
        if (listed.empty()) continue;
        if (!wheel.sha256.empty() && wheel.sha256 != listed) {
            throw input_error(fmt::format("{} and {} give {} different hashes", path, checksums.path(), file));
        }
        wheel.sha256 = listed;
    }
    if (auto warning = checksums.warning()) local.warnings.push_back(std::move(*warning));
    return local;
}

void verify_bundles(const Strings& find_links, Strings chosen, const Catalog& catalog) {
    // They are large, and never among another's needs.
    for (const auto* spec : catalog.packages.mentioning("always_checked = true")) chosen.push_back(spec->name);
    for (const auto& place : find_links) {
        if (!url::is_remote(place)) verify_bundle(local_path(place), chosen);
    }
}

net::StoredFile add_to_bundle(const std::string& folder, net::StoredFile wheel) {
    sys::make_folders(folder);
    const auto lock = sys::File::lock(folder, "Waiting for another download into " + folder);
    const auto name = url::decode(text::file_name(wheel.path));  // pip refuses a name with %2B for its "+"
    const auto destination = folder + "/" + name;
    const bool present = sys::link_status(destination).has_value();
    if (present && (!sys::is_file(destination) || sys::hash_of_file(destination) != wheel.sha256)) {
        throw input_error(fmt::format(
            "{} already exists with other contents, and was left alone; move it away, or give -d another folder",
            destination));
    }
    const Checksums checksums(folder);
    if (const auto listed = checksums.hash_of(name); !listed.empty() && listed != wheel.sha256) {
        throw Error(Exit::failed, "hash",
                    fmt::format("{} lists {} with the SHA-256 {}, but the wheel has {}; if that line is out of date, "
                                "remove it",
                                checksums.path(), name, listed, wheel.sha256));
    }
    // The cache never writes into a finished file, and checks its hash at each use, so one bundle may share it.
    const bool may_share = url::is_remote(wheel.url) && sys::status(wheel.path).value_or(sys::FileStatus()).links == 1;
    if (!present && !(may_share && sys::make_hard_link(wheel.path, destination))) {
        sys::require_space(folder, wheel.size);
        sys::copy_file(wheel.path, destination);
    }
    checksums.add(name, wheel.sha256);
    wheel.path = destination;
    return wheel;
}

}  // namespace fa_doctor::index
