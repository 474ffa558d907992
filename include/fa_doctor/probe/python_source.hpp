#pragma once

#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/util/text.hpp"

// Reading Python files as text, where importing them would be slow or is what fails.
namespace fa_doctor::probe {

/// Empty for a top-level module.
std::string parent_module(const std::string& module);

/// The right-hand side of a top-level `name = ...` or `name: type = ...`, without quotes. Empty for None.
std::string_view assigned_value(std::string_view code, std::string_view name);

/// The texts in single or double quotes, in order.
std::vector<std::string_view> quoted_texts(std::string_view code);
bool quotes(std::string_view code, std::string_view value);

/// What the file's import statements name, wherever they stand: "a" and "a.b" for `from a import b`.
/// Relative ones are taken from `package`.
Strings imported_modules(std::string_view code, const std::string& package = "");

/// The text from `KEYWORD NAME` to the next line that is indented no deeper; empty where there is no such definition.
std::string_view definition_of(std::string_view code, std::string_view keyword, std::string_view name);

/// The head of "function" or "Class.method", with its parameters. Empty where the code does not define it.
std::string_view signature_of(std::string_view code, std::string_view function);

/// Whether the name stands as a whole word outside comments.
bool mentions(std::string_view code, std::string_view name);

/// The modules that importing `tops` is sure to import, below `root`: imports inside `try`, `if` or a function are not.
Strings unconditional_imports(const fs::path& root, const Strings& tops);

}  // namespace fa_doctor::probe
