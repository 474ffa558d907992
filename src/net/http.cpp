#include "fa_doctor/net/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <exception>
#include <mutex>

#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::net {
namespace {

constexpr size_t largest_kept_body = size_t{256} << 20;
constexpr int most_redirects = 10;

struct Exchange {
    const Request& request;
    CURL* handle;
    double stall_limit;
    Response response;
    double last_activity = sys::monotonic_seconds();
    bool stalled = false;
    bool ended_by_caller = false;
    std::exception_ptr thrown;
};

size_t on_header(char* data, size_t /*one*/, size_t size, void* context) {
    auto& exchange = *static_cast<Exchange*>(context);
    const std::string_view line(data, size);
    exchange.last_activity = sys::monotonic_seconds();
    if (line.starts_with("HTTP/")) exchange.response.headers.clear();  // those so far were a proxy's
    if (const auto [name, value] = text::cut(line, ":"); !value.empty()) {
        exchange.response.headers[text::lower(name)] = text::trim(value);
    }
    curl_easy_getinfo(exchange.handle, CURLINFO_RESPONSE_CODE, &exchange.response.status);
    return size;
}

size_t on_body(char* data, size_t /*one*/, size_t size, void* context) {
    auto& exchange = *static_cast<Exchange*>(context);
    auto& response = exchange.response;
    try {
        if (exchange.request.on_body && response.status / 100 == 2) {
            exchange.ended_by_caller = !exchange.request.on_body(response, {data, size});
        } else if (response.body.append(data, size).size() >
                   (response.status / 100 == 2 ? largest_kept_body : size_t{1} << 20)) {
            throw NetworkError(response.url + " sent a reply over the size limit", false, response.status);
        }
    } catch (...) {
        exchange.thrown = std::current_exception();  // it must not pass through libcurl's C frames
    }
    exchange.last_activity = sys::monotonic_seconds();
    return exchange.ended_by_caller || exchange.thrown ? 0 : size;
}

int on_tick(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& exchange = *static_cast<Exchange*>(context);
    exchange.stalled = sys::monotonic_seconds() - exchange.last_activity > exchange.stall_limit;
    return exchange.stalled || sys::is_interrupted() ? 1 : 0;
}

/// `proxy_status` is the proxy's answer to CONNECT, or 0.
NetworkError transport_error(const std::string& url, CURLcode code, long proxy_status, const std::string& detail) {
    const bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    const bool proxy_refuses = proxy_status == 403 || proxy_status == 407;
    const bool final = untrusted || proxy_refuses || code == CURLE_URL_MALFORMAT ||
                       code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY;
    std::string hint;
    if (untrusted) hint = "; if your network has its own CA, give it with --cert FILE";
    if (proxy_status == 407) hint = "; the proxy wants a login, as in --proxy http://USER:PASSWORD@HOST";
    NetworkError error(
        fmt::format("cannot fetch {}: {}{}", url, detail.empty() ? curl_easy_strerror(code) : detail, hint), !final);
    error.timed_out = code == CURLE_OPERATION_TIMEDOUT;
    error.is_lookup_failure = code == CURLE_COULDNT_RESOLVE_HOST;
    return error;
}

NetworkError stall_error(const std::string& url, double seconds) {
    NetworkError error(fmt::format("cannot fetch {}: stalled, with no data for {:g} s", url, seconds), true);
    error.timed_out = true;
    return error;
}

/// pip and uv take it where no variable names one, and libcurl reads only those.
void use_proxy_of_windows(CURL* handle) {
    static const auto system = sys::windows_system();
    if (!system || system->proxy.empty() || sys::variable("http_proxy") || sys::variable("https_proxy") ||
        sys::variable("all_proxy"))
        return;
    curl_easy_setopt(handle, CURLOPT_PROXY, system->proxy.c_str());
    if (!sys::variable("no_proxy")) curl_easy_setopt(handle, CURLOPT_NOPROXY, system->proxy_exceptions.c_str());
}

CURL* new_handle() {
    static std::once_flag started;
    std::call_once(started, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
    return curl_easy_init();
}

}  // namespace

std::string resolve_url(const std::string& base, const std::string& reference) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
    const auto escaped = text::replace_all(reference, " ", "%20");
    char* joined = nullptr;
    if (curl_url_set(parts.get(), CURLUPART_URL, base.c_str(), 0) != CURLUE_OK ||
        curl_url_set(parts.get(), CURLUPART_URL, escaped.c_str(), 0) != CURLUE_OK ||
        curl_url_get(parts.get(), CURLUPART_URL, &joined, 0) != CURLUE_OK) {
        return "";
    }
    return std::unique_ptr<char, void (*)(void*)>(joined, curl_free).get();
}

Client::Client(const Settings& settings)
    : settings_(settings), handle_(new_handle(), [](void* handle) { curl_easy_cleanup(handle); }) {}

void Client::configure(const std::string& url) {
    CURL* handle = handle_.get();
    curl_easy_reset(handle);
    curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "fa-doctor/" FA_DOCTOR_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    // Windows would refuse a company's authority that publishes no list of revocations.
    curl_easy_setopt(handle, CURLOPT_SSL_OPTIONS, static_cast<long>(CURLSSLOPT_REVOKE_BEST_EFFORT));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);  // else a time-out still waits for a silent name server
#endif
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 256L << 10);
    const double connect_limit = settings_.connect_timeout > 0 ? settings_.connect_timeout : settings_.timeout;
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(connect_limit * 1000));
    // One second more than the time-out, so that a silent server is reported as stalled.
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME,
                     static_cast<long>(std::ceil(std::min(settings_.timeout, 30000.0))) + 1);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, slowest_speed);

    const bool plain = url::origin(url).starts_with("http:");
    // libcurl reads every proxy variable but this one.
    const auto proxy = settings_.proxy.empty() && plain && !sys::variable("http_proxy")
                           ? sys::variable_text("HTTP_PROXY")
                           : settings_.proxy;
    if (!proxy.empty()) curl_easy_setopt(handle, CURLOPT_PROXY, proxy.c_str());
    if (proxy.empty() && !is_loopback(url)) use_proxy_of_windows(handle);

    if (const auto secret = settings_.credentials.find(url::origin(url)); secret != settings_.credentials.end()) {
        const auto [user, password] = text::cut(secret->second, ":");
        curl_easy_setopt(handle, CURLOPT_USERNAME, url::decode(user).c_str());
        curl_easy_setopt(handle, CURLOPT_PASSWORD, url::decode(password).c_str());
    } else {
        curl_easy_setopt(handle, CURLOPT_NETRC, static_cast<long>(CURL_NETRC_OPTIONAL));
        if (const auto netrc = sys::variable("NETRC")) curl_easy_setopt(handle, CURLOPT_NETRC_FILE, netrc->c_str());
    }

    if (plain && proxy.empty()) return;
    if (!certificates_) certificates_ = trusted_certificates(settings_);
    if (certificates_->empty()) return;
    curl_blob blob{certificates_->data(), certificates_->size(), CURL_BLOB_NOCOPY};
    curl_easy_setopt(handle, CURLOPT_CAINFO_BLOB, &blob);
    curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO_BLOB, &blob);
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
}

Response Client::exchange(const Request& request, const std::string& url) {
    configure(url);
    CURL* handle = handle_.get();
    auto lines = request.headers;
    if (!request.bearer_token.empty() && url::origin(url) == url::origin(request.url)) {
        lines.push_back("Authorization: Bearer " + request.bearer_token);
    }
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
    for (const auto& line : lines) headers.reset(curl_slist_append(headers.release(), line.c_str()));

    Exchange exchange{.request = request, .handle = handle, .stall_limit = settings_.timeout, .response = {.url = url}};
    std::array<char, CURL_ERROR_SIZE> detail{};
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, request.compressed ? "" : nullptr);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(request.deadline * 1000));
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, &exchange);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &exchange);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    const CURLcode code = curl_easy_perform(handle);
    long proxy_status = 0;
    curl_easy_getinfo(handle, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    curl_easy_reset(handle);  // it must not keep pointers to what goes out of scope here

    sys::throw_if_interrupted();
    if (exchange.thrown) std::rethrow_exception(exchange.thrown);
    if (exchange.stalled) throw stall_error(request.url, settings_.timeout);
    if (code != CURLE_OK && !exchange.ended_by_caller) {
        throw transport_error(request.url, code, proxy_status, detail.data());
    }
    sys::log_debug(fmt::format("GET {}: {}", text::before(url, "?"), exchange.response.status));
    return std::move(exchange.response);
}

Response Client::get(const Request& request) {
    if (settings_.offline) {
        throw Error(Exit::failed, "offline", request.url + " is not in the cache, and --offline forbids fetching it");
    }
    // Redirects are followed here rather than by libcurl, so that every hop passes the same checks.
    auto url = request.url;
    bool was_secure = false;
    for (int hop = 0; hop <= most_redirects; ++hop) {
        if (!url::is_remote(url)) throw NetworkError(request.url + " redirects to something other than HTTP", false);
        const bool secure = url::origin(url).starts_with("https:");
        if (was_secure && !secure) {
            throw NetworkError(
                fmt::format("{} redirects from HTTPS to plain HTTP at {}", request.url, url::origin(url)), false);
        }
        if (request.needs_tls && !secure && !is_loopback(url)) {
            throw NetworkError(
                fmt::format("refusing plain HTTP to {}: no hash is known that would show tampering", url::origin(url)),
                false);
        }
        was_secure = secure;
        auto response = exchange(request, url);
        if (response.status / 100 != 3 || response.header("location").empty()) return response;
        url = resolve_url(url, response.header("location"));
    }
    throw NetworkError(request.url + " redirects in a loop", false);
}

}  // namespace fa_doctor::net
