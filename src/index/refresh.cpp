#include "fa_doctor/index/refresh.hpp"

#include <fmt/core.h>

#include <future>

#include "fa_doctor/index/pages.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

constexpr size_t most_requests_at_once = 16;
constexpr double optional_connect_seconds = 4;
constexpr int64_t failure_lifetime_seconds = 3600;
constexpr uint64_t wheels_of_a_large_publisher = 1000;

/// A hash of the network settings. A stored failure counts only while they stay the same.
std::string route_of(const net::Settings& settings) {
    auto route = fmt::format("{} {} {} {} {}", settings.github_api, settings.proxy, settings.cert, settings.timeout,
                             sys::variable_text("GITHUB_TOKEN").empty());
    for (const char* name :
         {"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}) {
        route += " " + sys::variable_text(name);
    }
    return sys::sha256_of_text(url::mask_secrets(route)).substr(0, 16);
}

/// Time-outs are, and so are GitHub's failures that use up its rate limit or are likely to last.
bool is_worth_remembering(const RefreshOrder& order, const net::NetworkError& error) {
    return error.timed_out || (order.source->status.kind == "github" && (error.worth_retrying || error.status >= 500 ||
                                                                         error.status == 403 || error.status == 429));
}

void skip_after_recent_failure(const net::Settings& settings, const std::string& path) {
    const auto failure = load_failure(path);
    const auto now = sys::unix_time();
    if (!failure || failure->route != route_of(settings) || failure->time > now ||
        failure->time <= now - failure_lifetime_seconds) {
        return;
    }
    throw Error(Exit::failed, "network",
                fmt::format("{} (at {}; it is left alone for an hour, but `index update` tries at once)",
                            failure->message, sys::format_time(failure->time)));
}

/// The listing whose ETags may be sent. Release 0.1 left most packages out, and a 304 would keep them out.
std::string_view reusable_listing(const Source& source) {
    const bool is_whole =
        source.stored && (source.stored->has_all_packages || source.publisher != nullptr || !source.project.empty());
    return is_whole ? std::string_view(source.stored->contents) : "";
}

std::string fetch(net::Settings settings, const RefreshOrder& order, const Catalog& catalog) {
    using Kind = catalog::Publisher::Kind;
    const auto& source = *order.source;
    const auto previous = reusable_listing(source);
    if (order.is_optional) {
        skip_after_recent_failure(settings, source.cache_path(settings.cache_folder));
        settings = in_a_hurry(std::move(settings));
    }
    if (source.status.kind != "github") {
        const bool has_folders = text::contains(source.address, "{") && source.publisher != nullptr;
        const auto absence = has_folders || source.is_of_kind(Kind::index) ? Absence::is_empty
                             : source.project.empty()                      ? Absence::is_an_error
                                                                           : Absence::is_empty_if_open;
        // The pages for other CUDAs stay, for other machines and for advice on another torch.
        return fetch_link_pages(settings, source.pages, previous, absence, catalog) +
               (has_folders ? other_pages(previous, source.pages) : "");
    }
    if (!settings.offline) sys::log_info("Refreshing the list of wheels from " + source.address);
    return fetch_github(settings,
                        {.repository = source.address,
                         .previous = previous,
                         .is_large = source.count_wheels() >= wheels_of_a_large_publisher,
                         .deadline = order.is_optional ? 4 * settings.timeout : 0},
                        catalog);
}

/// A list that has lost its wheels is more likely a fault of the server than the truth.
void require_plausible(const Source& source, std::string_view listing) {
    // What the installer's index lacks cannot be installed, whatever it had before.
    if (source.is_of_kind(catalog::Publisher::Kind::installer)) return;
    const uint64_t count = count_in_table(listing, source.project);
    const uint64_t earlier = source.stored ? source.count_wheels() : 0;
    const auto& name = source.status.name;
    if (count == 0 && (earlier > 0 || !source.built_in.empty())) {
        throw net::NetworkError(name + " now lists no wheel at all", false);
    }
    if (source.status.kind == "github" && count < earlier / 2) {
        throw net::NetworkError(
            fmt::format("{} now lists {} wheels in place of {}; if that is right, run `cache clean` first", name, count,
                        earlier),
            false);
    }
}

Refreshed settle(const net::Settings& settings, const RefreshOrder& order, std::future<std::string>& reply) {
    const auto& source = *order.source;
    const auto path = source.cache_path(settings.cache_folder);
    Refreshed result;
    try {
        try {
            auto contents = reply.get();
            require_plausible(source, contents);
            result.listing = {.contents = std::move(contents),
                              .kind = source.status.kind,
                              .source = source.address,
                              .project = source.project,
                              .is_built_in = source.publisher != nullptr,
                              .fetched = sys::unix_time()};
        } catch (const net::NetworkError& error) {
            result.error = error;
            if (is_worth_remembering(order, error)) {
                store_failure(path, {.time = sys::unix_time(), .route = route_of(settings), .message = error.what()});
            }
            return result;
        }
        forget_failure(path);
        // Signed links are credentials, and they expire anyway.
        const auto& contents = result.listing->contents;
        if (url::mask_secrets(contents) == contents) store_listing(path, *result.listing);
    } catch (const Error& error) {
        if (!result.error) result.error = error;
    }
    return result;
}

}  // namespace

net::Settings in_a_hurry(net::Settings settings) {
    settings.retries = 0;
    settings.connect_timeout = std::min(settings.timeout, optional_connect_seconds);
    return settings;
}

std::vector<Refreshed> refresh_listings(const net::Settings& settings, const std::vector<RefreshOrder>& orders,
                                        const Catalog& catalog) {
    std::vector<std::future<std::string>> replies(orders.size());
    sys::on_threads(orders.size(), most_requests_at_once, [&](size_t index) {
        std::packaged_task<std::string()> task([&] { return fetch(settings, orders[index], catalog); });
        replies[index] = task.get_future();
        task();
    });
    // Only this thread writes to the cache, since two orders may name one source.
    std::vector<Refreshed> results;
    for (size_t index = 0; index < orders.size(); ++index) {
        results.push_back(settle(settings, orders[index], replies[index]));
    }
    return results;
}

}  // namespace fa_doctor::index
