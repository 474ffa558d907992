#include "fa_doctor/transaction/snapshot.hpp"

#include <fmt/core.h>

#include <set>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/transaction/origin.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

std::string stamp_of(const probe::Distribution& distribution) {
    const auto record = fs::path(distribution.metadata_path) / "RECORD";
    const auto status = sys::status(record);
    return fmt::format("{} {}", sys::write_stamp(status ? record : record.parent_path()), status ? status->size : 0);
}

void add_origin(RecordedPackage& package, const probe::Distribution& distribution) {
    using Source = LockedPackage::Source;
    const auto field = [&](const char* pointer) { return probe::origin_text(distribution.metadata_path, pointer); };
    const auto origin = read_origin(distribution.metadata_path);
    if (origin.url.empty() || package.is_condas) return;
    const auto repository = read_repository(distribution.metadata_path);
    const auto has_folder = text::contains(
        sys::read_file(fs::path(distribution.metadata_path) / "direct_url.json").value_or(""), "\"dir_info\"");
    package.source = !repository.empty() ? Source::git : has_folder ? Source::folder : Source::archive;
    package.url = url::mask_secrets(repository.empty() ? url::public_address(origin.url) : repository);
    package.sha256 = origin.sha256;
    package.subdirectory = field("/subdirectory");
    package.is_editable = distribution.is_editable();
}

RecordedPackage record_of(const probe::Distribution& distribution, const RecordedPackages& earlier) {
    RecordedPackage package{
        .name = distribution.metadata.name, .version = distribution.metadata.version, .stamp = stamp_of(distribution)};
    const auto known = earlier.find(package.name);
    if (known != earlier.end() && known->second.stamp == package.stamp && known->second.version == package.version)
        return known->second;
    package.is_requested = sys::exists(fs::path(distribution.metadata_path) / "REQUESTED");
    package.is_condas = distribution.installer() == "conda";
    package.contents = hash_of_contents(distribution);
    add_origin(package, distribution);
    if (known != earlier.end() && package.is_same_as(known->second))
        package.url = known->second.url, package.sha256 = known->second.sha256;
    return package;
}

}  // namespace

std::vector<const probe::Distribution*> own_distributions(const std::vector<probe::Distribution>& visible,
                                                          const probe::Interpreter& interpreter) {
    std::map<std::string, bool> is_own;
    std::set<std::string_view> seen;
    std::vector<const probe::Distribution*> own;
    const auto prefix = sys::real_path(interpreter.python.prefix);
    for (const auto& each : visible) {
        const auto [root, is_new] = is_own.try_emplace(each.root);
        if (is_new) {
            const bool is_site =
                has(interpreter.site_folders, each.root) && text::is_inside(sys::real_path(each.root), prefix);
            root->second =
                is_site || (each.root == interpreter.user_site && interpreter.python.prefix == interpreter.base_prefix);
        }
        if (root->second && seen.insert(each.metadata.name).second) own.push_back(&each);
    }
    return own;
}

RecordedPackages snapshot_of(const std::vector<const probe::Distribution*>& distributions,
                             const RecordedPackages& earlier) {
    RecordedPackages packages;
    for (const auto* each : distributions) packages[each->metadata.name] = record_of(*each, earlier);
    return packages;
}

std::string hash_of_contents(const probe::Distribution& distribution) {
    const auto record = distribution.record();
    Strings rows;
    for (const auto line : text::split(record, '\n')) {
        const auto row = RecordRow::parse(line);
        if (!row.hash.empty() && row.is_payload()) rows.push_back(fmt::format("{},{}", row.path, row.hash));
    }
    std::ranges::sort(rows);
    return record.empty() ? "" : sys::sha256_of_text(text::join(rows, "\n"));
}

}  // namespace fa_doctor::transaction
