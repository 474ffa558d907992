#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/net/settings.hpp"

namespace fa_doctor::installer {

// Finding a uv to run. One that is fetched goes into our cache, never into an environment.

struct UvBinary {
    std::string path;  // empty where there is none
    bool is_tested = false;
    bool is_ours = false;
};

/// A tested one on PATH or in the environment, else the one that an earlier run fetched, else an older one.
UvBinary find_uv(const std::string& python_prefix, const std::string& cache_folder);

/// One short try for the pinned release, in these folders and then on these indexes. It never throws for the network.
UvBinary fetch_uv(const Strings& folders, const Strings& indexes, const net::Settings& network, const Catalog& catalog);

/// The folder of the fetched uv and of its own cache.
std::string own_uv_folder(const std::string& cache_folder);

}  // namespace fa_doctor::installer
