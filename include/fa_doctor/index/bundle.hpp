#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/net/downloads.hpp"

// A bundle is a folder of wheels, with or without a SHA256SUMS: what `download -d` fills and --find-links reads.
namespace fa_doctor::index {

struct LocalWheels {
    std::vector<Wheel> wheels;  // with the hashes of the SHA256SUMS
    Findings warnings;
};

/// The absolute path that a local --find-links value stands for, be it a path or a file:// URL.
std::string local_path(const std::string& place);

/// `path` is a folder, or a page of links whose SHA256SUMS lies beside it.
LocalWheels read_bundle(const std::string& path);

/// Throws where a file does not have its listed hash. The wheels of the `chosen` packages are left out, since
/// the one that matters is checked when it is used.
void verify_bundles(const Strings& find_links, Strings chosen, const Catalog& catalog);

/// Copies a wheel into the folder and lists it. Throws rather than replace a file or a listed hash that differs.
net::StoredFile add_to_bundle(const std::string& folder, net::StoredFile wheel);

}  // namespace fa_doctor::index
