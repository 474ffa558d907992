#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"

namespace fa_doctor::explain {

/// The symbol that `text` starts with, rejoined where it was wrapped and with the underscores that Markdown ate.
std::string recover_symbol(std::string_view text, const Catalog& catalog);

/// The symbol demangled, and what the table of torch's exports says of it.
Strings describe_symbol(const std::string& symbol, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::explain
