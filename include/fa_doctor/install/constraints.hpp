#pragma once

#include <string>
#include <vector>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/pep/requirement.hpp"

namespace fa_doctor::install {

/// A limit on one package's version that the user gave to pip or uv.
struct UserConstraint {
    Requirement requirement;
    std::string source;  // the file that states it

    /// As in "the constraint einops<0.8 in pins.txt".
    std::string str() const;
};

using UserConstraints = std::vector<UserConstraint>;

/// Adds one line of a constraints file. A wheel's URL counts as a pin to its version.
void add_constraint(UserConstraints& constraints, std::string_view line, const std::string& source);

/// Reads a constraints file, by path or URL, and the files that it includes. Throws where one cannot be read.
UserConstraints read_constraints(const std::string& place, net::Settings network);

UserConstraints constraints_on(const UserConstraints& constraints, const std::string& package);
bool allows(const UserConstraints& constraints, const Version& version);

/// A finding for each constraint: with `severity` if it rules out `version`, and else a note.
Findings name_constraints(const UserConstraints& constraints, const Version& version, Severity severity);

std::vector<Limit> as_limits(const UserConstraints& constraints);

/// The requirement, limited to the versions that the constraints on its package allow.
Requirement narrowed(Requirement requirement, const UserConstraints& constraints);

}  // namespace fa_doctor::install
