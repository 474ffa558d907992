#include "fa_doctor/index/store.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "fa_doctor/index/table.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

constexpr std::string_view listing_format = "fa-doctor-index 1 ";
constexpr std::string_view failure_format = "fa-doctor-failure 1\n";
constexpr const char* failure_suffix = ".failure";

std::string checksum(std::string_view bytes) {
    return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string first_line_for(std::string_view rest) { return std::string(listing_format) + checksum(rest); }

/// The files named KIND-SOURCE-CRC and `suffix` that start with `format`. The folder may hold a user's files too.
Strings files_of_format(const std::string& cache_folder, std::string_view suffix, std::string_view format) {
    Strings paths;
    for (const auto& name : sys::list_folder(cache_folder + "/index")) {
        const auto [stem, extension] = text::cut(name, ".");
        const auto kind = text::before(stem, "-");
        const auto crc = stem.substr(stem.rfind('-') + 1);
        const bool named_by_us = has(Strings{"github", "index", "page", "facts", "torch"}, kind) && crc.size() == 8 &&
                                 text::number<uint32_t>(crc, 16) && extension == suffix.substr(1);
        const auto path = cache_folder + "/index/" + name;
        if (named_by_us && sys::link_status(path).value_or(sys::FileStatus()).regular &&
            sys::read_file(path, format.size()) == format) {
            paths.push_back(path);
        }
    }
    return paths;
}

}  // namespace

std::string listing_path(const std::string& cache_folder, std::string_view kind, const std::string& source) {
    auto readable = url::mask_secrets(source).substr(0, 80);
    std::replace_if(readable.begin(), readable.end(), [](char c) { return !text::is_alnum(c); }, '-');
    return fmt::format("{}/index/{}-{}-{}.index", cache_folder, kind, readable, checksum(source));
}

std::optional<StoredListing> load_listing(const std::string& path) {
    auto contents = sys::read_file(path, size_t{1} << 30);
    if (!contents) return std::nullopt;
    const auto [first_line, rest] = text::cut(*contents, "\n");
    if (first_line != first_line_for(rest)) {
        sys::log_debug("ignoring the damaged " + path);
        return std::nullopt;
    }
    StoredListing listing{.kind = std::string(table_header(rest, "kind")),
                          .source = std::string(table_header(rest, "source")),
                          .project = std::string(table_header(rest, "project")),
                          .is_built_in = table_header(rest, "built-in") == "yes",
                          .fetched = text::number<int64_t>(table_header(rest, "fetched")).value_or(0),
                          .has_all_packages = table_header(rest, "packages") == "all"};
    listing.contents = std::move(*contents);
    return listing;
}

void store_listing(const std::string& path, const StoredListing& listing) {
    const auto rest = fmt::format("kind {}\nsource {}\nfetched {}\npackages all\nproject {}\nbuilt-in {}\n{}",
                                  listing.kind, url::mask_secrets(listing.source), listing.fetched, listing.project,
                                  listing.is_built_in ? "yes" : "no", listing.contents);
    sys::make_folders(text::parent_path(path));
    sys::write_atomically(path, first_line_for(rest) + "\n" + rest);
}

Strings stored_listing_paths(const std::string& cache_folder) {
    return files_of_format(cache_folder, ".index", listing_format);
}

std::optional<StoredFailure> load_failure(const std::string& listing_path) {
    const auto contents = sys::read_file(listing_path + failure_suffix).value_or("");
    std::string_view rest = contents;
    if (!text::consume(rest, failure_format)) return std::nullopt;
    const auto time = text::number<int64_t>(text::take_field(rest, '\n')).value_or(0);
    const auto route = text::take_field(rest, '\n');
    return StoredFailure{.time = time, .route = std::string(route), .message = std::string(text::trim(rest))};
}

void store_failure(const std::string& listing_path, const StoredFailure& failure) {
    sys::make_folders(text::parent_path(listing_path));
    sys::write_atomically(
        listing_path + failure_suffix,
        fmt::format("{}{}\n{}\n{}\n", failure_format, failure.time, failure.route, url::mask_secrets(failure.message)));
}

void forget_failure(const std::string& listing_path) {
    if (load_failure(listing_path)) sys::remove_tree(listing_path + failure_suffix);
}

Strings stored_files(const std::string& cache_folder) {
    auto paths = stored_listing_paths(cache_folder);
    append(paths, files_of_format(cache_folder, std::string(".index") + failure_suffix, failure_format));
    return paths;
}

bool StoredListing::is_a_day_old() const {
    const auto age = sys::unix_time() - fetched;
    return age >= sys::seconds_per_day || age < 0;
}

}  // namespace fa_doctor::index
