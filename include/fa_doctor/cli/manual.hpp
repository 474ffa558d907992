#pragma once

#include <string>

#include "fa_doctor/cli/command_line.hpp"

namespace fa_doctor::cli {

/// For one command, or with an empty name the overview.
std::string help_text(const std::string& command, const Descriptions& descriptions);

/// `shell` is "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell, const Descriptions& descriptions, const Catalog& catalog);
std::string manual_page(const Descriptions& descriptions, const std::string& date);

}  // namespace fa_doctor::cli
