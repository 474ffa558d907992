#pragma once

#include <optional>
#include <string>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/store.hpp"
#include "fa_doctor/index/table.hpp"

namespace fa_doctor::index {

struct SourceStatus {
    std::string kind;  // "github", "index", "page" or "folder"
    std::string name;
    std::string state;  // "never fetched", "built-in", "cached", "refreshed" or "local"
    std::string date;
    uint64_t wheels = 0;
    std::string error;
    bool is_essential = true;  // `index update` fails without it
};

/// One list of wheels: a repository's releases, a page of links, a folder, or one project of an index.
struct Source {
    SourceStatus status;
    const catalog::Publisher* publisher = nullptr;  // null for one that the user added
    bool is_named = false;                          // by the user, so that the run cannot do without it
    std::string address;
    std::string project;  // on an index
    Strings pages;        // the addresses to fetch, unless it is on GitHub
    std::string_view built_in;
    bool lacks_wanted = false;  // the built-in list begins after the versions that were last looked for
    std::optional<StoredListing> stored;
    LocalWheels local;

    bool is_of_kind(catalog::Publisher::Kind kind) const { return publisher != nullptr && publisher->kind == kind; }
    bool has_list() const { return stored || !built_in.empty(); }

    /// Whether the list has the pages for this machine, and not only those for another CUDA.
    bool has_all_pages() const;
    std::string cache_path(const std::string& cache_folder) const;

    /// Takes what the cache has, unless the built-in list is newer.
    void load(const std::string& cache_folder);
    void take(StoredListing listing, const char* state);

    std::string_view table() const { return stored ? std::string_view(stored->contents) : built_in; }
    void read(const std::string& package, const WheelFilter& keep, std::vector<Wheel>& wheels,
              const Catalog& catalog) const;
    uint64_t count_wheels() const;
};

/// A build of torch that wheels are wanted for.
struct TorchTarget {
    Version torch{"0"};
    std::string folder;  // "cu128", "cpu" or "rocm6.4"
    std::optional<Series> python;
    bool is_likely = true;  // the others are asked only of a publisher that has stopped building
};

/// The publisher's address for one folder.
std::string address_for(const catalog::Publisher& publisher, const TorchTarget& target);

Source added_source(const char* kind, const std::string& address, const std::string& project = "");

/// The pages of the installer's index are left out, since its address is asked for only when it is needed.
Source published_source(const catalog::Publisher& publisher, const std::string& package,
                        const std::vector<TorchTarget>& targets, const Catalog& catalog);

/// Empty for a publisher without one.
std::string_view built_in_table(const catalog::Publisher& publisher, const Catalog& catalog);

}  // namespace fa_doctor::index
