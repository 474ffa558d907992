#include "fa_doctor/resolve/hashes.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

/// The installer computes a local file's hash from the file itself, which proves nothing.
bool has_known_hash(const LockedPackage& package, const plan::RequestItem* item) {
    if (item != nullptr && item->locked && !item->wheel) return !package.best_file().sha256.empty();
    if (item != nullptr && item->wheel) return !item->wheel->sha256.empty();
    if (item != nullptr && !item->requirement.url.empty())
        return !url::fragment(item->requirement.url, "sha256").empty();
    const auto& file = package.best_file();
    if (url::is_remote(file.url) || package.source == LockedPackage::Source::git) return !file.sha256.empty();
    const fs::path path = url::to_path(file.url);
    return package.source != LockedPackage::Source::folder &&
           !index::Checksums(path.parent_path()).hash_of(path.filename()).empty();
}

Error unknown_hash(const std::string& package) {
    return usage_error(
        fmt::format("--require-hashes: no hash of {} is known; add #sha256=... to its URL, or list the file in a "
                    "SHA256SUMS beside it",
                    package));
}

}  // namespace

void apply_hashes(Resolution& changes, const plan::Request& request) {
    // A source that we compile is among the changes only afterwards, as a wheel that can have no listed hash.
    for (const auto& item : request.packages) {
        const auto& address = item.requirement.url;
        if (request.require_hashes && item.source && !item.is_project && !address.empty() &&
            url::fragment(address, "sha256").empty() && request.hashes_of(item.package()).empty())
            throw unknown_hash(item.package());
    }
    for (auto& package : changes.packages) {
        const auto* item = request.find(package.name);
        const auto listed = request.hashes_of(package.name);
        const auto is_unlisted = [&](const PackageFile& file) { return !has(listed, file.sha256); };
        if (!std::ranges::all_of(package.files, is_unlisted)) std::erase_if(package.files, is_unlisted);
        const bool is_compiled = item != nullptr && (item->source || item->compile == plan::Compile::always);
        if (!listed.empty() || is_compiled || (item != nullptr && item->is_project)) continue;
        const bool is_at_url = item != nullptr && item->is_direct && !item->requirement.url.empty();
        if (request.lists_every_hash && !is_at_url) {
            throw input_error(fmt::format("{} needs {}=={}, and no line gives that with a --hash",
                                          package.required_by.empty() ? "a package" : package.required_by.front(),
                                          package.name, package.version));
        }
        if (request.require_hashes && !has_known_hash(package, item)) throw unknown_hash(package.name);
    }
}

}  // namespace fa_doctor::resolve
