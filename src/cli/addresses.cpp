#include "fa_doctor/cli/addresses.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::cli {
namespace {

/// In an address that cannot be parsed, anything before the last `@` may be a login.
std::string without_possible_login(const std::string& address) {
    const size_t at_sign = address.rfind('@');
    if (at_sign == address.npos) return address;
    const size_t scheme_end = address.find("://");
    return address.substr(0, scheme_end < at_sign ? scheme_end + 3 : 0) + "****" + address.substr(at_sign);
}

void require_valid_url(const std::string& option, const std::string& value) {
    if (url::has_unencoded_login(value)) {
        throw usage_error(fmt::format("{} '{}' has /, ? or # in its login: write them as %2F, %3F and %23", option,
                                      without_possible_login(value)));
    }
    if (!url::is_valid(value)) {
        throw usage_error(fmt::format("{} '{}' is not a valid URL", option, without_possible_login(value)));
    }
}

}  // namespace

void require_url(const std::string& option, const std::string& value) {
    if (!url::is_remote(value)) {
        throw usage_error(fmt::format("{} '{}' is not an http or https URL", option, without_possible_login(value)));
    }
    require_valid_url(option, value);
}

void require_folder_or_page(const std::string& place) {
    // "user:password@host/wheels" would otherwise be repeated as the name of a missing folder.
    const bool starts_with_login = text::contains(place, "@") && !text::is_absolute(place) && !place.starts_with('.') &&
                                   !place.starts_with("file:") && !sys::exists(place);
    if (starts_with_login || url::is_remote(place)) require_url("--find-links", place);
    if (text::before(place, "#").ends_with(".whl")) {
        throw usage_error(
            fmt::format("--find-links takes a folder or a page of links; give one wheel as in `install {}`",
                        url::without_credentials(place)));
    }
}

void require_mirror(const std::string& mirror) {
    const auto [from, to] = net::parts_of_mirror(mirror);
    if (!from.empty() && from != "https://") require_url("--mirror", from);
    require_url("--mirror", to);
}

void require_repository(const std::string& repository) {
    const auto belongs = [](char c) { return text::is_word(c) || c == '-' || c == '.' || c == '/'; };
    if (!text::glob_matches("*/*", text::trim(repository, "/")) || text::split(repository, '/').size() != 2 ||
        !std::ranges::all_of(repository, belongs)) {
        throw usage_error(fmt::format("--github '{}' is not OWNER/REPO", without_possible_login(repository)));
    }
}

std::string proxy_url(const std::string& given) {
    if (given.empty()) return given;
    auto proxy = text::contains(given, "://") ? given : "http://" + given;
    require_valid_url("--proxy", proxy);
    return proxy;
}

std::string cache_folder() {
    const auto stated = sys::variable_text("FA_DOCTOR_CACHE_DIR");
    return sys::absolute_path(stated.empty() ? sys::cache_folder_of("fa-doctor") : stated);
}

void complete(net::Settings& network, index::SourceOptions& sources) {
    if (const auto api = sys::variable_text("FA_DOCTOR_GITHUB_API"); !api.empty()) {
        require_url("FA_DOCTOR_GITHUB_API", api);
        network.github_api = network.keep_credentials(std::string(text::trim(api, "/")));
    }
    const auto take_logins = [&](Strings& addresses) {
        for (auto& address : addresses) address = network.keep_credentials(address);
    };
    for (auto& mirror : network.mirrors) {
        const auto [from, to] = net::parts_of_mirror(mirror);
        mirror = (from.empty() ? "" : from + "=") + network.keep_credentials(to);
    }
    take_logins(sources.find_links);
    take_logins(sources.extra_indexes);
    sources.index = network.keep_credentials(sources.index);
    sources.no_publishers = sources.no_publishers || sources.no_index;
    network.cache_folder = cache_folder();
    network.python_prefix = sys::variable("VIRTUAL_ENV").value_or(sys::variable_text("CONDA_PREFIX"));
}

std::string move_login_to_settings(const std::string& argument, net::Settings& network) {
    std::string_view address = text::trim(argument);
    if (!url::is_remote(address)) address = text::trim(text::before(text::after(address, "@"), " ;"));
    if (!url::is_remote(address)) return argument;
    require_valid_url("the URL", std::string(address));
    return text::replace_all(argument, address, network.keep_credentials(std::string(address)));
}

}  // namespace fa_doctor::cli
