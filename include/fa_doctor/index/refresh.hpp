#pragma once

#include <optional>
#include <vector>

#include "fa_doctor/index/source.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::index {

struct RefreshOrder {
    const Source* source = nullptr;

    /// The run can do without: connecting has a short limit, nothing is retried, and a recent failure is not repeated.
    bool is_optional = false;
};

struct Refreshed {
    std::optional<StoredListing> listing;
    std::optional<Error> error;  // beside a listing: why the cache would not take it
};

/// The settings for a request that the run can do without.
net::Settings in_a_hurry(net::Settings settings);

/// Asks the sources, 16 at a time, and stores what they answer. One that fails does not stop the others.
/// The results are in the order of `orders`, and no thread outlives the call.
std::vector<Refreshed> refresh_listings(const net::Settings& settings, const std::vector<RefreshOrder>& orders,
                                        const Catalog& catalog);

}  // namespace fa_doctor::index
