#pragma once

#include <functional>

#include "fa_doctor/model/source_tree.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::probe {

/// Leaves the address empty. A package whose name only its build tells is called after its folder.
SourceTree read_source_tree(const fs::path& folder);

/// `read` gives the text of a file at its top, or nothing.
SourceTree read_source_tree(const std::string& folder_name, const std::function<std::string(const char*)>& read);

}  // namespace fa_doctor::probe
