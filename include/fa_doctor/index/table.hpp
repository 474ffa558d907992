#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/wheel.hpp"

// The text form of a list of wheels, for data/index/ and the cache; docs/contributing/formats.md describes it.
namespace fa_doctor::index {

std::string write_table(std::vector<Wheel> wheels);

/// Appends the wheels of `package` that `keep` takes, and spends little on the others. Skips lines that it does not
/// know. An empty `package` is every one, here and below.
void read_table(std::string_view table, const std::string& publisher, const std::string& package,
                const WheelFilter& keep, std::vector<Wheel>& wheels, const Catalog& catalog);

uint64_t count_in_table(std::string_view table, const std::string& package);

/// The value of a line such as "date 2026-08-22", among those before the first release.
std::string_view table_header(std::string_view table, std::string_view key);

}  // namespace fa_doctor::index
