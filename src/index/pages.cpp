#include "fa_doctor/index/pages.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/table.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::index {
namespace {

/// Pages are filed under a hash, since a URL's query may hold a secret.
std::string page_mark(const std::string& address) {
    return fmt::format("page {}\t", sys::sha256_of_text(address).substr(0, 16));
}

/// Removes and returns the lines up to the next page.
std::string_view take_table(std::string_view& rest) {
    const size_t end = rest.starts_with("page ") ? 0 : std::min(rest.find("\npage "), rest.size() - 1) + 1;
    const auto table = rest.substr(0, end);
    rest.remove_prefix(table.size());
    return table;
}

std::string next_link(const net::Response& response) {
    const auto links = response.header("link");
    for (const auto link : text::split(links, ',')) {
        if (text::contains(link, "rel=\"next\"")) {
            return net::resolve_url(response.url, std::string(text::before(text::after(link, "<"), ">")));
        }
    }
    return "";
}

net::NetworkError rate_limit_error(const net::Response& response, bool has_token) {
    const auto reset = text::number<int64_t>(response.header("x-ratelimit-reset"));
    return {fmt::format("GitHub's API rate limit is used up{}{}", reset ? " until " + sys::format_time(*reset) : "",
                        has_token ? "" : "; setting GITHUB_TOKEN raises it from 60 requests an hour to 5000"),
            false, response.status};
}

}  // namespace

std::string Page::text(const std::string& address) const {
    return fmt::format("{}{}\t{}\n{}", page_mark(address), etag, next, table);
}

Page earlier_page(std::string_view listing, const std::string& address) {
    auto rest = text::after(listing, page_mark(address));
    auto line = text::take_field(rest, '\n');
    const auto etag = text::take_field(line, '\t');
    return {.etag = std::string(etag), .next = std::string(line), .table = std::string(take_table(rest))};
}

bool has_page(std::string_view listing, const std::string& address) {
    return text::contains(listing, page_mark(address));
}

std::string other_pages(std::string_view listing, const Strings& addresses) {
    std::string others;
    for (take_table(listing); !listing.empty();) {
        const auto line = text::take_field(listing, '\n');
        const auto table = take_table(listing);
        if (std::ranges::any_of(addresses, [&](const std::string& address) { return has_page(line, address); }))
            continue;
        others.append(line).append("\n").append(table);
    }
    return others;
}

Page fetch_page(net::Client& client, net::Request request, Page earlier, const PageReader& read) {
    auto page = std::move(earlier);
    request.compressed = true;
    if (!page.etag.empty()) request.headers.push_back("If-None-Match: " + page.etag);
    const auto response = client.get(request);
    if (response.status == 304 && !page.etag.empty()) {
        if (const auto next = next_link(response); !next.empty()) page.next = next;
        return page;
    }
    if (response.status >= 400 && response.header("x-ratelimit-remaining") == "0") {
        throw rate_limit_error(response, !request.bearer_token.empty());
    }
    if (response.status == 401 && !request.bearer_token.empty()) {
        throw net::NetworkError("GitHub refuses the token in GITHUB_TOKEN", false, 401);
    }
    if (response.status != 200) throw response.failure(request.url);
    try {
        return {.etag = response.header("etag"), .next = next_link(response), .table = read(response)};
    } catch (const Malformed& cause) {
        throw net::NetworkError(fmt::format("cannot use {}: {}", request.url, cause.what()), false, response.status);
    }
}

}  // namespace fa_doctor::index
