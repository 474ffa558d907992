#include "fa_doctor/util/url.hpp"

#include <curl/curl.h>

#include <memory>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::url {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

/// A URL as libcurl reads it, so that we and the transfer agree on which host it names.
class ParsedUrl {
public:
    explicit ParsedUrl(std::string_view url)
        : valid_(curl_url_set(handle_.get(), CURLUPART_URL, std::string(url).c_str(),
                              CURLU_NON_SUPPORT_SCHEME | CURLU_ALLOW_SPACE | CURLU_PATH_AS_IS) == CURLUE_OK) {}

    bool is_valid() const { return valid_; }
    void remove(CURLUPart part) { curl_url_set(handle_.get(), part, nullptr, 0); }

    /// Empty where it is absent.
    std::string get(CURLUPart part) const {
        char* value = nullptr;
        if (!valid_ || curl_url_get(handle_.get(), part, &value, 0) != CURLUE_OK) return "";
        return CurlText(value, curl_free).get();
    }

private:
    std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
    bool valid_;
};

}  // namespace

bool is_remote(std::string_view text) {
    const auto start = text::lower(text.substr(0, 8));
    return start.starts_with("https://") || start.starts_with("http://");
}

std::string decode(std::string_view text) {
    int size = 0;
    const CurlText decoded(curl_easy_unescape(nullptr, std::string(text).c_str(), static_cast<int>(text.size()), &size),
                           curl_free);
    if (!decoded) throw std::bad_alloc();
    return {decoded.get(), static_cast<size_t>(size)};
}

std::string encode_path(std::string_view path) {
    const CurlText encoded(curl_easy_escape(nullptr, std::string(path).c_str(), static_cast<int>(path.size())),
                           curl_free);
    if (!encoded) throw std::bad_alloc();
    return text::replace_all(encoded.get(), "%2F", "/");
}

std::string from_path(std::string_view absolute_path) {
    if (text::has_drive(absolute_path))
        return "file:///" + std::string(absolute_path.substr(0, 2)) + encode_path(absolute_path.substr(2));
    return (absolute_path.starts_with("//") ? "file:" : "file://") + encode_path(absolute_path);
}

std::string to_path(std::string_view file_url) {
    text::consume(file_url, "file:");
    const bool has_authority = text::consume(file_url, "//");
    text::consume(file_url, "localhost");
    auto path = decode(text::before(file_url, "#"));
    if (path.starts_with('/')) return text::has_drive(path.substr(1)) ? path.substr(1) : path;
    const bool names_server = has_authority && !path.starts_with('.') && !text::has_drive(path);
    return names_server ? "//" + path : path;
}

std::string path_of(std::string_view place) { return place.starts_with("file:") ? to_path(place) : std::string(place); }

std::string file_name(std::string_view url) { return decode(text::file_name(url.substr(0, url.find_first_of("?#")))); }

bool is_valid(std::string_view url) { return ParsedUrl(url).is_valid(); }

std::string origin(std::string_view url) {
    const ParsedUrl parsed(url);
    const auto host = parsed.get(CURLUPART_HOST);
    const auto port = parsed.get(CURLUPART_PORT);
    if (host.empty()) return "";
    return text::lower(parsed.get(CURLUPART_SCHEME) + "://" + host + (port.empty() ? "" : ":" + port));
}

std::string credentials(std::string_view url) {
    const ParsedUrl parsed(url);
    const auto password = parsed.get(CURLUPART_PASSWORD);
    return parsed.get(CURLUPART_USER) + (password.empty() ? "" : ":" + password);
}

std::string without_credentials(std::string_view url) {
    if (credentials(url).empty()) return std::string(url);
    ParsedUrl parsed(url);
    parsed.remove(CURLUPART_USER);
    parsed.remove(CURLUPART_PASSWORD);
    return parsed.get(CURLUPART_URL);
}

std::string public_address(std::string_view url) {
    const auto address = url.substr(0, url.find_first_of("?#"));
    // The user in ssh://git@github.com/... is no secret, and the address does not work without it.
    const bool names_ssh_user =
        text::before(address, "://").ends_with("ssh") && !text::contains(credentials(address), ":");
    return names_ssh_user ? std::string(address) : without_credentials(address);
}

std::string fragment(std::string_view url, std::string_view key) {
    for (const auto field : text::split(text::after(url, "#"), '&')) {
        if (text::before(field, "=") == key) return std::string(text::after(field, "="));
    }
    return "";
}

std::string with_fragment(std::string_view url, const std::string& sha256, const std::string& subdirectory) {
    Strings fields;
    if (!sha256.empty()) fields.push_back("sha256=" + sha256);
    if (!subdirectory.empty()) fields.push_back("subdirectory=" + subdirectory);
    return std::string(text::before(url, "#")) + (fields.empty() ? "" : "#" + text::join(fields, "&"));
}

std::optional<Repository> repository_of(std::string_view url) {
    if (!text::consume(url, "git+")) return std::nullopt;
    url = text::before(url, "#");
    const size_t path = url.find('/', url.find("://") + 3);
    const size_t at = url.rfind('@');
    if (at == url.npos || at < path) return Repository{.address = std::string(url)};
    return Repository{.address = std::string(url.substr(0, at)), .revision = decode(url.substr(at + 1))};
}

std::string Repository::path() const {
    auto path = text::trim(text::after(text::after(address, "://"), "/"), "/");
    if (path.ends_with(".git")) path.remove_suffix(4);
    return text::lower(path);
}

std::string Repository::name() const { return std::string(text::file_name(path())); }

}  // namespace fa_doctor::url
