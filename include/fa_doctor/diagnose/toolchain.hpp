#pragma once

#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

// A toolchain matters only where something is compiled, so each caller says what is, and how much a fault matters.
namespace fa_doctor::diagnose {

struct Compilation {
    std::string package;
    Severity severity = Severity::error;
    Strings cpp_targets;   // everything that is compiled
    Strings cuda_targets;  // those among them that need the CUDA toolkit
    Strings nvcc_targets;  // those that have .cu files
    bool needs_ninja = true;
};

/// The toolkit, the host compiler, ninja and the headers. Not nvcc against torch, whose rule differs by package.
Findings check_toolchain(const Environment& environment, const Compilation& compilation, const Catalog& catalog);

/// A finding that nvcc and torch differ.
Finding nvcc_mismatch(const Environment& environment, const Compilation& compilation);

/// The toolchain for a package's setup.py, under torch's own rule that nvcc's major version must be its CUDA's.
/// ninja is left out, since such a build is given it or does without.
Findings check_setup_build(const Environment& environment, const std::string& package, Severity severity,
                           const Catalog& catalog);

}  // namespace fa_doctor::diagnose
