#pragma once

#include <vector>

#include "fa_doctor/diagnose/scope.hpp"
#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/model/finding.hpp"

// Which findings a command reports, given what the command is for.
namespace fa_doctor::diagnose {

/// Where a machine's facts came from.
enum class Provenance { probed, saved, described };

/// For `check`: says so where a package in scope was not looked into, since silence would pass for health.
Findings check_coverage(const Environment& environment, Provenance provenance, const Scope& scope,
                        const Catalog& catalog);

/// Whether the package is installed and works on every node, so that no wheel is needed.
bool works_everywhere(const std::vector<Environment>& nodes, const std::string& package, const Catalog& catalog);

/// For `check`: adds what there is to say of the search for a wheel, and of a source build if none fits.
Findings with_need_of_wheel(Findings findings, const match::MatchResult& choice, const std::vector<Environment>& nodes,
                            const Catalog& catalog);

/// Whether `check` may say that the installed package fits this machine.
bool is_all_clear(const Findings& findings, const std::vector<Environment>& nodes, const std::string& package,
                  const Catalog& catalog);

/// For commands that only choose a wheel: once one is found, the machine's own faults are warnings.
Findings check_prerequisites_for_choice(const match::MatchResult& choice, const std::vector<Environment>& nodes,
                                        const Catalog& catalog);

}  // namespace fa_doctor::diagnose
