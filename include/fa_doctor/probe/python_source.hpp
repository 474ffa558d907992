#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/util/text.hpp"

// Reading Python files as text, where importing them would be slow or is what fails.
namespace fa_doctor::probe {

/// The right-hand side of a top-level `name = ...` or `name: type = ...`, without quotes. Empty for None.
std::string_view assigned_value(std::string_view code, std::string_view name);

/// The texts in single or double quotes, in order.
std::vector<std::string_view> quoted_texts(std::string_view code);

/// The modules that importing `tops` is sure to import, below `root`: imports inside `try`, `if` or a function are not.
Strings unconditional_imports(const fs::path& root, const Strings& tops);

}  // namespace fa_doctor::probe
