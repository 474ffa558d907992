#pragma once

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/pep/requirement_list.hpp"

// The findings of setting up a project.
namespace fa_doctor::diagnose {

/// Of torch or a served package. One that is imported only behind a guard is a note.
Finding unlisted_package(const std::string& package, bool is_guarded);
Finding unlisted_modules(const Strings& modules);

/// `missing` has only the packages that are not installed. The command is the finding's only remedy.
Finding left_to_conda(const CondaPackages& missing, const Environment& environment);

Finding dated_releases(const std::string& day, const std::string& why);

/// Sends the search for other versions to `fix PATHS`, and tells what `install` has tried of it.
Findings with_search_in(Findings findings, const Strings& paths, const Strings& tried);

}  // namespace fa_doctor::diagnose
