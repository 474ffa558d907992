#pragma once

#include <optional>
#include <string_view>

#include "fa_doctor/catalog/data_files.hpp"

namespace fa_doctor::explain {

/// The row of removed_names.tsv for a name that `module` lacks. A missing module is given as both.
std::optional<catalog::Row> removal_of(std::string_view module, std::string_view name, const catalog::DataFiles& files);

}  // namespace fa_doctor::explain
