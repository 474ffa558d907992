#pragma once

#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/pep/toml.hpp"

// Poetry's own tables. Its backend translates their ranges, so that we need not.
namespace fa_doctor::poetry {

/// A pyproject.toml for that backend, whose dependencies are those of the `groups` and, `with_main`, the project's.
std::string project_of(const toml::table& file, const std::string& folder, const Strings& groups, bool with_main);

Strings group_names(const toml::table& file);

/// Adds its sources to `tool.uv`, in uv's words.
void translate_sources(toml::table& file);

}  // namespace fa_doctor::poetry
