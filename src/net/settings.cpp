#include "fa_doctor/net/settings.hpp"

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::net {
namespace {

Strings through_mirrors(const std::string& url, const Strings& mirrors, const std::string& plain_from) {
    const auto with_slash = [](const std::string& start) { return start.ends_with('/') ? start : start + "/"; };
    Strings sources;
    for (const auto& mirror : mirrors) {
        const auto [named, to] = parts_of_mirror(mirror);
        const auto& from = named.empty() ? plain_from : named;
        // Whole parts of the path only, so that example.org does not stand for example.org.uk.
        std::string_view rest = url;
        if (url == from) sources.push_back(to);
        if (url != from && !from.empty() && text::consume(rest, with_slash(from)))
            sources.push_back(with_slash(to) + std::string(rest));
    }
    return sources.empty() ? Strings{url} : sources;
}

}  // namespace

std::string Settings::keep_credentials(const std::string& url) {
    if (!url::is_remote(url)) return url;
    if (const auto secret = url::credentials(url); !secret.empty()) credentials[url::origin(url)] = secret;
    return url::without_credentials(url);
}

std::pair<std::string, std::string> parts_of_mirror(const std::string& mirror) {
    const auto [from, to] = text::cut(mirror, "=");
    if (text::contains(from, "?") || text::contains(from, "@") || !text::contains(to, "://")) {
        return {"", mirror};
    }
    return {std::string(from), std::string(to)};
}

Strings Settings::sources_for(const std::string& url) const {
    // PyTorch's pages link their files on a second host, under the same paths.
    const auto on_main_host = text::replace_all(url, "://download-r2.pytorch.org/", "://download.pytorch.org/");
    auto sources = through_mirrors(url, mirrors, "https://github.com");
    if (sources == Strings{url}) sources = through_mirrors(on_main_host, mirrors, "https://github.com");
    return sources == Strings{on_main_host} ? Strings{url} : sources;
}

Strings Settings::sources_for_list(const std::string& url) const { return through_mirrors(url, mirrors, ""); }

std::string Settings::without_mirror(const std::string& url) const {
    Strings reversed;
    for (const auto& mirror : mirrors) {
        const auto [from, to] = parts_of_mirror(mirror);
        if (!from.empty()) reversed.push_back(to + "=" + from);
    }
    return through_mirrors(url, reversed, "").front();
}

std::string Settings::original_of_link(const std::string& link, const std::string& page) const {
    auto original = without_mirror(link);
    // A mirror that keeps the pages as they are leaves links such as /whl/x.whl, which miss the mirror's own path.
    const auto served = sources_for_list(page).front();
    if (original != link || served == page || url::origin(link) != url::origin(served) ||
        !text::parent_path(text::before(link, "?")).starts_with(url::origin(link) + "/whl"))
        return original;
    return url::origin(page) + link.substr(url::origin(link).size());
}

std::string writable_cache_folder(const Settings& settings) {
    const auto existing = sys::nearest_existing(settings.cache_folder);
    if (!sys::is_folder(existing) || !sys::is_writable(existing)) return sys::temporary_folder();
    sys::make_folders(settings.cache_folder);
    return settings.cache_folder;
}

bool is_loopback(const std::string& url) {
    const auto origin = url::origin(url);
    const auto authority = text::after(origin, "://");
    const auto host = text::before(authority, ":");
    return authority.starts_with("[::1]") || host == "localhost" ||
           (host.starts_with("127.") && host.find_first_not_of("0123456789.") == host.npos);
}

}  // namespace fa_doctor::net
