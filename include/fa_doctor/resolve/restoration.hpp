#pragma once

#include "fa_doctor/resolve/resolve.hpp"

namespace fa_doctor::resolve {

struct RestorationContext {
    const Environment& environment;
    const Catalog& catalog;
    Resolver& resolver;
    std::function<bool(const Wheel&)> is_cached;
    /// The publisher's wheel for that torch: the setup script of such a package fetches one, and leaves no origin.
    std::function<std::optional<Wheel>(const Requirement&, const Environment&)> published_wheel;
};

/// Finds a file for each recorded package, with no regard to dependencies. Only those of an index are asked for.
Resolved resolve_restoration(plan::Request request, const RestorationContext& context);

}  // namespace fa_doctor::resolve
