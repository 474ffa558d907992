#pragma once

#include "fa_doctor/diagnose/libraries.hpp"

namespace fa_doctor::diagnose {

/// What the real import and kernel showed. A failed import's traceback is left for `explain` to read.
Findings check_trial(const Owner& owner, const ImportTrial& trial);

/// "peft fails to import: ImportError: ...". With no `package`, it is about the user's own program.
std::string failure_in_words(const std::string& package, const ImportTrial& trial);

/// Names the caller, the owner and the whole name, for a failure that has a missing name.
Finding version_skew(const Failure& failure, const Environment& environment);

/// For a program that fails in a way that no change of the environment would mend.
Finding not_the_environments(const ImportTrial& trial);

/// That a failure in a log does not occur here now.
Finding not_reproduced(const Failure& failure);
/// `package` is empty where the user's program failed.
Finding bad_variable(const std::string& package, const ImportTrial& trial);

/// That a program imports these, which neither it nor the environment has.
Finding absent_modules(const std::string& path, const Strings& modules);

/// That a program would import a local module in the place of an installed one, and lack a name.
Finding hidden_by_local_module(const Shadow& shadow, const Environment& environment, const Catalog& catalog);

/// For a change that is undone: there is nothing left for `fix` to search over.
Findings without_search(Findings findings);

/// Takes the offer of a search out of the findings, and says what the search tried.
Findings after_search(Findings findings, const Strings& tried, bool was_offline);

/// A line of evidence.
std::string tried_in_vain(const Strings& tried);

}  // namespace fa_doctor::diagnose
