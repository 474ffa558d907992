#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/explain/log_catalog.hpp"

namespace fa_doctor::explain {

/// The requirement that a message asks for in its own words: "torchao>=0.6" for "needs `torchao` version 0.6 or later",
/// and the bare name where it gives no range. Empty unless the tables know the package.
std::string stated_need(std::string_view message, const LogCatalog& tables);

/// The words that the message says to install or calls missing, as package names. They need not be real packages.
Strings packages_asked_for(std::string_view message);

}  // namespace fa_doctor::explain
