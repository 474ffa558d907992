#pragma once

#include <optional>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/explain/scanner.hpp"
#include "fa_doctor/model/environment.hpp"

namespace fa_doctor::explain {

/// An environment, and what a log can tell without the versions that an Environment needs to hold it.
struct Facts {
    Environment environment;
    std::optional<Series> torch_cuda;
    std::optional<Series> driver_cuda;
    bool torch_is_known = false;  // rather than read from the log, where it may be an isolated build's
    bool shows_rocm = false;
    bool shows_macos = false;

    bool knows_hardware() const { return driver_cuda || environment.has_gpu(); }
};

/// What the clues reveal. Where they disagree, as after an upgrade, the last one before `line` counts.
Facts revealed_facts(const Hits& hits, uint64_t line, const Catalog& catalog);

/// What is known replaces what was revealed.
Facts with_known(const Facts& revealed, const Environment& known, const Catalog& catalog);

}  // namespace fa_doctor::explain
