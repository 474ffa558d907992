// Turns the values of a requirements file's ${VARIABLES} back into their names, wherever a URL holds them.
#include <mutex>
#include <shared_mutex>

#include "fa_doctor/util/text.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::url {
namespace {

constexpr size_t shortest_distinctive_value = 6;
constexpr size_t longest_url = 4096;

struct Variable {
    std::string name;
    std::string value;
    bool is_url = false;
    bool is_common = false;

    bool operator==(const Variable&) const = default;
};

struct Variables {
    std::shared_mutex mutex;
    std::vector<Variable> longest_first;
};

Variables& remembered_variables() {
    static Variables variables;
    return variables;
}

/// Whether unrelated URLs are likely to hold it too.
bool is_common_value(std::string_view value) {
    static const Strings words{"simple",   "latest",   "stable", "master", "nightly", "release", "releases",
                               "download", "packages", "wheels", "python", "pytorch", "x86_64",  "aarch64"};
    const bool is_version = text::contains(value, ".") && text::first_dotted_number(value).size() + 1 >=
                                                              text::before(text::before(value, "+"), ".post").size();
    return value.size() < shortest_distinctive_value || is_version || has(words, text::lower(text::trim(value, "/")));
}

bool is_bare_host(std::string_view value) {
    return text::contains(value, "://") &&
           text::trim(text::after(value, "://"), "/").find_first_of("@/?") == value.npos;
}

/// How much of the start of `text` spells `value`, with any of its characters percent-encoded. 0 where none does.
size_t spelling_size(std::string_view text, std::string_view value) {
    size_t size = 0;
    for (const unsigned char c : value) {
        const auto rest = text.substr(size);
        const bool is_encoded = rest.size() >= 3 && rest[0] == '%' && text::number(rest.substr(1, 2), 16) == c;
        if (!is_encoded && !rest.starts_with(static_cast<char>(c))) return 0;
        size += is_encoded ? 3 : 1;
    }
    return size;
}

/// Where the parts of one URL lie in a text.
struct UrlParts {
    size_t login = 0;
    size_t host = 0;  // of the `@`, where there is a login
    size_t path = 0;
    size_t end = 0;

    static UrlParts after_scheme(std::string_view text, size_t start) {
        auto address = text::before(text.substr(start, longest_url), "://");
        address = address.substr(0, address.find_first_of(" \t\r\n"));
        const size_t login = login_size(address);
        return {.login = start,
                .host = start + login,
                .path = start + std::min(address.find_first_of("/?#", login), address.size()),
                .end = start + address.size()};
    }

    bool may_replace(const Variable& variable, std::string_view text, size_t first, size_t last) const {
        if (variable.is_url) return true;
        if (first < login || first >= end || (first >= host && last <= path)) return false;
        const bool is_user_or_password =
            last <= host && (first == login || text[first - 1] == ':') && (last == host || text[last] == ':');
        return !variable.is_common || is_user_or_password;
    }
};

}  // namespace

void remember_variable(const std::string& name, const std::string& value) {
    auto& [mutex, variables] = remembered_variables();
    const std::unique_lock lock(mutex);
    const bool is_url = text::contains(value, "://");
    // A URL's login is taken off it before the URL is used.
    for (const auto& spelling : {value, decode(value), is_url ? without_credentials(value) : ""}) {
        if (spelling.empty() || is_bare_host(spelling)) continue;
        add_once(variables,
                 {.name = name, .value = spelling, .is_url = is_url, .is_common = is_common_value(spelling)});
    }
    std::ranges::stable_sort(variables, std::greater(), [](const Variable& each) { return each.value.size(); });
}

std::string with_variable_names(std::string_view text) {
    auto& [mutex, variables] = remembered_variables();
    const std::shared_lock lock(mutex);
    if (variables.empty() || !text::contains(text, "://")) return std::string(text);
    std::string result;
    UrlParts url;
    for (size_t at = 0; at < text.size();) {
        if (text.substr(0, at).ends_with("://")) url = UrlParts::after_scheme(text, at);
        auto name = text.substr(at);
        // A name that is there already stays whole, so that masking twice changes nothing.
        size_t size = text::consume(name, "${") ? 2 + text::take_while(name, text::is_word).size() : 1;
        std::string replacement(text.substr(at, size));
        for (const auto& variable : variables) {
            const size_t spelt = spelling_size(text.substr(at), variable.value);
            if (spelt == 0 || !url.may_replace(variable, text, at, at + spelt)) continue;
            replacement = "${" + variable.name + "}";
            size = spelt;
            break;
        }
        result += replacement;
        at += size;
    }
    return result;
}

}  // namespace fa_doctor::url
