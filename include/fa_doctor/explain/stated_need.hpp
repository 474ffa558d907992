#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/explain/log_catalog.hpp"

namespace fa_doctor::explain {

/// The requirement that a message asks for in its own words: "torchao>=0.6" for "needs `torchao` version 0.6 or later",
/// and the bare name where it gives no range. Empty unless the tables know the package.
std::string stated_need(std::string_view message, const LogCatalog& tables);

/// Whether the message says to install the package, or that it is missing.
bool asks_for_package(std::string_view message, const std::string& package);

}  // namespace fa_doctor::explain
