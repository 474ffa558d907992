#pragma once

#include "fa_doctor/model/finding.hpp"
#include "fa_doctor/resolve/resolver.hpp"

namespace fa_doctor::resolve {

/// Nothing where the installer's output is of a failure on the way, and not of requirements that cannot be met.
std::optional<Conflict> read_conflict(std::string_view output);

/// Names the two requirements that no version meets, where there are two; `ours` are those that we gave the resolver.
/// A resolver's own account can run to hundreds of lines, so otherwise only its start is quoted.
Finding finding_of(const Conflict& conflict, const std::vector<Dependency>& ours);

}  // namespace fa_doctor::resolve
