#pragma once

#include <string>
#include <vector>

#include "fa_doctor/util/command.hpp"

// How each shell spells one line: a program with its arguments and the variables set for it, or, where there are no
// words, variables that stay set.
namespace fa_doctor::report {

Strings sh_words(const std::vector<Word>& words, const std::vector<Assignment>& variables);
std::string cmd_line(const std::vector<Word>& words, const std::vector<Assignment>& variables);
std::string powershell_line(const std::vector<Word>& words, const std::vector<Assignment>& variables);

}  // namespace fa_doctor::report
