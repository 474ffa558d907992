#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::net {

/// A connection that stays under this many bytes a second for the whole time-out has failed.
inline constexpr long slowest_speed = 100;

class NetworkError : public Error {
public:
    NetworkError(const std::string& message, bool worth_retrying, long status = 0, double retry_after = 0)
        : Error(Exit::failed, "network", message),
          worth_retrying(worth_retrying),
          status(status),
          retry_after(retry_after) {}

    bool worth_retrying;
    long status;  // 0 where no reply came
    double retry_after;
    bool timed_out = false;
    bool is_lookup_failure = false;  // of the host's name
};

struct Response {
    long status = 0;
    std::string url;                             // after redirects
    std::map<std::string, std::string> headers;  // by lower-case name
    std::string body;

    std::string header(const std::string& name) const;

    /// The first byte and the whole file's size, from Content-Range.
    std::optional<std::pair<uint64_t, uint64_t>> range() const;

    /// What tells one version of a file from the next, in the form that If-Range takes.
    std::string validator() const;

    /// For a status that the caller cannot use.
    NetworkError failure(const std::string& asked_url) const;
};

struct Request {
    std::string url;
    Strings headers;
    std::string bearer_token;  // sent to the URL's own origin, and never after a redirect from it
    bool needs_tls = false;    // except on loopback
    bool compressed = false;
    double deadline = 0;  // in seconds, for the whole exchange

    /// Gets the body of a 2xx reply in place of Response::body. Returning false ends the exchange without an error.
    std::function<bool(const Response&, std::string_view)> on_body;
};

std::string range_header(uint64_t first, uint64_t last);
std::string resolve_url(const std::string& base, const std::string& reference);

/// One connection, kept between requests. TLS is always verified.
class Client {
public:
    explicit Client(const Settings& settings);

    /// Any status is returned; no reply, or half of one, throws. A body that is kept is limited to 256 MB.
    Response get(const Request& request);

private:
    Response exchange(const Request& request, const std::string& url);
    void configure(const std::string& url);

    const Settings& settings_;
    std::unique_ptr<void, void (*)(void*)> handle_;
    std::optional<std::string> certificates_;
};

/// Counts failures in a row and waits between them.
class Backoff {
public:
    explicit Backoff(int retries) : retries_(retries) {}

    /// Waits, or throws `error` if it is final or the retries are used up.
    void wait_after(const NetworkError& error);
    void reset() { failures_ = 0; }

private:
    int retries_;
    int failures_ = 0;
};

template <class Attempt>
auto with_retries(const Settings& settings, Attempt attempt) {
    for (Backoff backoff(settings.retries);;) {
        try {
            return attempt();
        } catch (const NetworkError& error) {
            backoff.wait_after(error);
        }
    }
}

/// Asks each of the sources in turn, with retries, until one answers.
template <class Attempt>
auto from_first_source(const Settings& settings, const Strings& sources, Attempt attempt) {
    for (size_t next = 0;;) {
        const auto& source = sources.at(next++);
        try {
            return with_retries(settings, [&] { return attempt(source); });
        } catch (const NetworkError&) {
            if (next == sources.size()) throw;
        }
    }
}

}  // namespace fa_doctor::net
