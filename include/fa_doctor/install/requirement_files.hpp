#pragma once

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/install/installer.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

// Reads the requirements that a command is given, in arguments and in files.
namespace fa_doctor::install {

/// The contents of a file or a URL. `what` names it in an error.
std::string read_list_file(const std::string& place, const net::Settings& network, const std::string& what);

/// The place that `name` stands for in the file at `place`.
std::string place_beside(const std::string& place, const std::string& name);

/// Reads the files and those that they include. Paths become URLs, and logins move into `network`.
RequirementList read_requirements(const Strings& arguments, const Strings& files, net::Settings& network);

/// Adds the list's indexes and folders to `sources`, and returns the rest.
FileSettings apply_index_options(const RequirementList& list, bool offline, index::SourceOptions& sources);

}  // namespace fa_doctor::install
