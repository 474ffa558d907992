#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/util/text.hpp"

// Fetched listings, one file each under CACHE/index.
namespace fa_doctor::index {

struct StoredListing {
    std::string contents;
    std::string kind;
    std::string source;
    std::string project;       // of an index
    bool is_built_in = false;  // the source is one of publishers.tsv
    int64_t fetched = 0;
    bool has_all_packages = true;  // release 0.1 kept only the packages that it chose wheels for

    /// Or from the future, after the clock was set back.
    bool is_a_day_old() const;
};

std::string listing_path(const std::string& cache_folder, std::string_view kind, const std::string& source);

/// A file that fails its checksum counts as absent, and the next refresh replaces it.
std::optional<StoredListing> load_listing(const std::string& path);
void store_listing(const std::string& path, const StoredListing& listing);
Strings stored_listing_paths(const std::string& cache_folder);

/// A refresh that failed, kept beside its listing so that the next runs do not wait for the same failure.
struct StoredFailure {
    int64_t time = 0;
    std::string route;  // a hash of the settings it was tried with
    std::string message;
};

std::optional<StoredFailure> load_failure(const std::string& listing_path);
void store_failure(const std::string& listing_path, const StoredFailure& failure);
void forget_failure(const std::string& listing_path);

/// The listings and the failures: only files that have both a name and a first line of ours.
Strings stored_files(const std::string& cache_folder);

}  // namespace fa_doctor::index
