#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/model/source_tree.hpp"
#include "fa_doctor/plan/advice.hpp"

namespace fa_doctor::plan {

struct SourceBuild {
    uint64_t jobs = 1;
    std::vector<Assignment> variables;
    std::optional<int> cxx_standard;  // where torch needs a newer C++ than the package asks for
    bool borrows_toolkit = false;
    Strings absent_tools;  // distributions that the build needs, and the environment is not known to have
};

/// A forced build, for this machine's GPUs only, with as many jobs as its memory bears. With a `source` and no GPU, it
/// is for those that torch has code for.
SourceBuild plan_source_build(const std::string& package, const Environment& environment, const Catalog& catalog,
                              const std::optional<SourceTree>& source = {});

/// The installer's command that builds `source`, a requirement or a path, in the package's own C++ standard.
Command source_build_command(const std::string& package, const std::string& source, const Environment& environment,
                             const Catalog& catalog, const std::optional<SourceTree>& tree = {});

/// `install --from-source`.
Fix own_build_fix(const Requirement& requirement, const Environment& environment, const Catalog& catalog);

/// The installer's commands, or `install --from-source` where the C++ standard must be changed.
Fix source_build_fix(const Requirement& requirement, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::plan
