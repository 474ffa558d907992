#pragma once

#include "fa_doctor/diagnose/scope.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::diagnose {

/// Everything that can be said of one machine without the list of wheels.
Findings check_environment(const Environment& environment, const Scope& scope, const Catalog& catalog);

/// Python, torch, the driver and the GPUs: what stands in the way of any wheel of the packages.
Findings check_prerequisites(const Environment& environment, const Scope& scope, const Catalog& catalog);

/// Whether the package is installed, is the copy that Python imports, loads, and has code for the GPUs.
bool works(const Environment& environment, const std::string& package, const Catalog& catalog);

/// Whether one of the GPUs is too old for every build of the package.
bool has_unsupported_gpu(const Environment& environment, const catalog::PackageSpec& spec);

// The parts of `check_environment`, a file each.
Findings check_python_and_torch(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_driver(const Environment& environment, const Catalog& catalog);
Findings check_gpus(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_packages(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_shadows(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_limits(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_deepspeed(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_transformer_engine(const Environment& environment, const Scope& scope, const Catalog& catalog);
Findings check_host(const Environment& environment);

/// The installed distributions that Transformer Engine is made of.
Strings transformer_engine_parts(const Environment& environment);

}  // namespace fa_doctor::diagnose
