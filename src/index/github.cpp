#include <fmt/core.h>

#include "fa_doctor/index/listings.hpp"
#include "fa_doctor/index/pages.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

// A page of releases holds all their assets, and GitHub answers 5xx where it takes too long to put one together.
// Smaller pages avoid that, but each counts against the rate limit, so they are only as small as they must be.
namespace fa_doctor::index {
namespace {

constexpr int most_pages = 250;
constexpr int full_page = 100;
constexpr int small_page = 25;
constexpr int smallest_remembered_page = 5;  // with less, one refresh would use up an hour's requests

int smaller_than(int page_size) { return page_size > small_page ? small_page : std::max(page_size / 5, 1); }

bool may_be_too_large(const net::NetworkError& error) {
    return error.status >= 500 && error.worth_retrying && error.retry_after == 0;
}

/// Every page is asked for, since publishers add wheels to old releases.
std::string fetch_all_pages(const net::Settings& settings, const GithubQuery& query, int page_size, bool can_shrink,
                            const Catalog& catalog) {
    net::Client client(settings);
    const auto api = settings.sources_for_list(settings.github_api).front();
    net::Request request{
        .url = fmt::format("{}/repos/{}/releases?per_page={}", text::trim(api, "/"), query.repository, page_size),
        .headers = {"Accept: application/vnd.github+json"},
        .bearer_token = api != settings.github_api ? "" : std::string(text::trim(sys::variable_text("GITHUB_TOKEN"))),
        .needs_tls = true,  // the digests come from here
        .deadline = query.deadline};
    const auto read = [&](const net::Response& reply) {
        return write_table(read_github_releases(reply.body, query.repository, catalog));
    };
    const auto fetch = [&] {
        for (net::Backoff backoff(settings.retries);;) {
            try {
                return fetch_page(client, request, earlier_page(query.previous, request.url), read);
            } catch (const net::NetworkError& error) {
                // GitHub lists a thousand releases at most.
                if (error.status == 422 && text::contains(request.url, "&page=")) return Page();
                if (can_shrink && may_be_too_large(error)) throw;
                backoff.wait_after(error);
            }
        }
    };
    auto table = fmt::format("page-size {}\n", std::max(page_size, smallest_remembered_page));
    for (int count = 0; count < most_pages; ++count) {
        const auto page = fetch();
        table += page.text(request.url);
        if (page.next.empty()) return table;
        request.url =
            url::origin(page.next) == url::origin(api) ? page.next : settings.sources_for_list(page.next).front();
        if (url::origin(request.url) != url::origin(api)) {
            throw net::NetworkError("the next page of releases is on another host: " + url::origin(page.next), false,
                                    200);
        }
    }
    throw net::NetworkError(fmt::format("{} has more than {} pages of releases", query.repository, most_pages), false,
                            200);
}

}  // namespace

std::string fetch_github(const net::Settings& settings, const GithubQuery& query, const Catalog& catalog) {
    const auto remembered = text::number(table_header(query.previous, "page-size"));
    for (int page_size = remembered.value_or(query.is_large ? small_page : full_page);;) {
        try {
            return fetch_all_pages(settings, query, page_size, page_size > 1, catalog);
        } catch (const net::NetworkError& error) {
            // A saved copy of the API may hold only full pages, so this does not yet show that the repository is gone.
            if (error.status == 404 && page_size != full_page) {
                return fetch_all_pages(settings, query, full_page, false, catalog);
            }
            if (page_size <= 1 || !may_be_too_large(error)) throw;
            page_size = smaller_than(page_size);
            sys::log_info(fmt::format("{}; trying pages of {}", error.what(), page_size));
        }
    }
}

}  // namespace fa_doctor::index
