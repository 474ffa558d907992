// Finds secrets in text that may not parse as anything: log lines, error messages and mistyped URLs.
#include "fa_doctor/util/text.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::url {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr std::string_view mask = "****";
constexpr size_t longest_address = 4096;
constexpr size_t longest_name = 100;
constexpr size_t longest_user = 19;  // a longer user name may be a token

bool is_one_of(std::string_view word, Words words) { return has(words, word); }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }
bool is_name_part(char c) { return text::is_word(c) || c == '-'; }
bool is_host_part(char c) { return is_name_part(c) || c == '.'; }
bool is_number(std::string_view word) { return text::number<uint64_t>(word).has_value(); }

std::string_view first_word(std::string_view text) {
    text = text.substr(0, longest_address);
    return text::take_while(text, [](char c) { return !text::is_space(c); });
}

/// Tells the "@host/" that ends a login from the "@v1.0" or "@scope" of a path.
bool starts_with_host(std::string_view text) {
    const auto host = text::take_while(text, is_host_part);
    if (host == "localhost" || (text.size() > 1 && text[0] == ':' && text::is_digit(text[1]))) return true;
    const auto parts = text::split(host, '.');
    if (parts.size() == 4 && std::ranges::all_of(parts, is_number)) return true;
    return parts.size() > 1 && std::ranges::all_of(parts.back(), text::is_alpha) &&
           !is_one_of(parts.back(), {"", "whl", "gz", "zip", "txt", "html", "json", "git", "py", "so"});
}

/// Whether a text is exactly ${NAME}.
bool is_variable_reference(std::string_view text) {
    return text::consume(text, "${") && !text::take_while(text, text::is_word).empty() && text == "}";
}

/// The part of a login that is to be masked. ${NAME} gives nothing away, nor does a short user name before one.
std::string_view secret_in_login(std::string_view login) {
    const auto [user, password] = text::cut(login, ":");
    if (is_variable_reference(password)) return user.size() > longest_user && !is_variable_reference(user) ? user : "";
    if (!is_variable_reference(user)) return login;
    return password == "x-oauth-basic" ? "" : password;
}

/// The size of the "user:password" that starts `word`, where "@host" follows and no scheme came before.
size_t bare_login_size(std::string_view word) {
    const size_t at_sign = word.rfind('@');
    if (at_sign == word.npos || text::contains(word, "://")) return 0;
    auto password = word.substr(0, at_sign);
    const auto user = text::take_while(password, [](char c) { return is_host_part(c) || c == '%' || c == '@'; });
    // These are not logins: lib:/home/me@corp, C:\me@corp, std::cout@GLIBCXX and image:tag@sha256:digest.
    if (!text::consume(password, ":") || password.empty() || has(std::string_view("/\\:"), password.front())) return 0;
    const auto host = word.substr(at_sign + 1);
    return user.empty() || user == "mailto" || host.empty() || host.starts_with("sha256:") ? 0 : at_sign;
}

/// "AWS_SECRET_KEY", "--api-key" and "accessToken" as their lower-case words.
Strings words_of_name(std::string_view name) {
    std::string spaced;
    for (const char c : name) {
        if (is_upper(c) && !spaced.empty() && spaced.back() >= 'a') spaced += ' ';
        spaced += text::is_alpha(c) ? c : ' ';
    }
    Strings words;
    for (const auto word : text::words(spaced)) words.push_back(text::lower(word));
    return words;
}

enum class Secret { none, password, token, header };

Secret secret_named(std::string_view name) {
    const auto words = words_of_name(name);
    if (words.empty()) return Secret::none;
    const auto& last = words.back();
    const std::string_view previous = words.size() > 1 ? std::string_view(words[words.size() - 2]) : "";
    if (last == "authorization" || last == "cookie") return Secret::header;
    if (is_one_of(last, {"file", "path", "dir", "name", "id", "stdin", "url", "length"})) return Secret::none;
    const auto is_password = [](const std::string& word) {
        return word.ends_with("password") || word.ends_with("secret") || word == "passwd" || word == "passphrase";
    };
    if (std::ranges::any_of(words, is_password)) return Secret::password;
    // Language models have tokens too.
    if (last == "tiktoken") return Secret::none;
    if (is_one_of(previous, {"pad", "eos", "bos", "unk", "sep", "cls", "mask", "per", "next", "first", "last", "start",
                             "end", "stop", "max", "image", "special"})) {
        return Secret::none;
    }
    if (last.ends_with("token") || is_one_of(last, {"apikey", "credential", "credentials", "jwt"})) {
        return Secret::token;
    }
    if (last == "key" && is_one_of(previous, {"api", "access", "private", "auth", "account"})) return Secret::token;
    // These words are common in code, and mean a secret only in the name of a variable.
    const bool is_variable = !previous.empty() && std::ranges::none_of(name, [](char c) { return c >= 'a'; });
    if (is_variable && is_one_of(last, {"pass", "pwd"})) return Secret::password;
    return is_variable && is_one_of(last, {"key", "pat", "auth"}) ? Secret::token : Secret::none;
}

bool is_secret_parameter(std::string_view name) {
    const auto lowered = text::lower(name);
    const auto is_in_name = [&](std::string_view mark) { return text::contains(lowered, mark); };
    return std::ranges::any_of(Words{"token", "sig", "key", "secret", "pass", "credential", "auth", "jwt"}, is_in_name);
}

/// Removes what stands between a name and its value: "=", " = ", ": ", the same in quotes, or an option's blank.
bool take_separator(std::string_view& rest, std::string_view name) {
    const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
    const bool quoted = !text::take_while(rest, [](char c) { return is_quote(c) || c == '\\'; }).empty();
    if (quoted && name.starts_with("--")) text::consume(rest, ",");  // a list of arguments, as Python prints it
    const bool spaced = !text::take_while(rest, is_blank).empty();
    if (rest.starts_with("==") || rest.starts_with("::")) return false;
    if (text::consume(rest, "=")) {
        if (spaced) text::take_while(rest, is_blank);
        return true;
    }
    if (!text::consume(rest, ":")) return spaced && name.starts_with("--") && !rest.starts_with('-');
    text::take_while(rest, is_blank);
    // In "unexpected token: x" the word is prose.
    return quoted || !is_one_of(text::lower(name), {"token", "secret", "credential", "credentials"});
}

std::string_view without_closing_marks(std::string_view value) {
    return value.substr(0, value.find_last_not_of("'\"`\\,;)]}") + 1);
}

/// The value that starts `rest`, without its quotes.
std::string_view value_at(std::string_view rest) {
    const bool escaped = rest.starts_with("\\\"") || rest.starts_with("\\'");
    const auto quote = rest.substr(0, escaped ? 2 : 1);
    if (quote.empty() || !is_quote(quote.back())) return without_closing_marks(first_word(rest));
    rest = rest.substr(quote.size(), longest_address);
    return text::before(text::before(rest, quote), "\n");
}

std::string_view secret_value(std::string_view name, std::string_view rest) {
    if (name.size() > longest_name || !take_separator(rest, name)) return {};
    const auto kind = secret_named(name);
    if (kind == Secret::none) return {};
    auto value = value_at(rest);
    if (kind == Secret::header && is_one_of(text::lower(value), {"bearer", "basic", "token", "apikey"})) {
        value = value_at(text::trim(rest.substr(value.data() + value.size() - rest.data(), longest_address)));
    }
    const bool is_switch = is_one_of(text::lower(value), {"true", "false", "none", "null", "{"});
    const bool is_count = kind == Secret::token && value.size() < 7 && is_number(value);
    const bool is_reference = value.starts_with("${") || (value.starts_with('$') && text::contains(value, name));
    return is_switch || is_count || is_reference || value.starts_with("***") ? std::string_view() : value;
}

/// The token that starts `text`, if its issuer marks it with a known prefix.
std::string_view issued_token(std::string_view name, std::string_view text) {
    if (name.size() < 16) return {};
    if (name.starts_with("eyJ") && text.substr(name.size()).starts_with('.')) {
        return text::take_while(text, is_host_part);  // a JSON web token
    }
    for (const std::string_view prefix : {"hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "AKIA", "ASIA"}) {
        auto rest = name;
        if (text::consume(rest, prefix) && rest.size() >= 16 && std::ranges::all_of(rest, text::is_alnum)) return name;
    }
    for (const std::string_view prefix :
         {"github_pat_", "glpat-", "pypi-Ag", "xoxb-", "xoxp-", "nvapi-", "dckr_pat_", "wandb_v1_", "AIza"}) {
        if (name.starts_with(prefix)) return name;
    }
    return name.starts_with("sk-") && name.size() >= 32 && std::ranges::any_of(name, is_upper) ? name : "";
}

/// The secret that the name at the start of `text` is, or that follows it. `earlier` is what came before.
std::string_view secret_at(std::string_view earlier, std::string_view name, std::string_view text) {
    const auto rest = text.substr(name.size());
    const char previous = earlier.empty() ? ' ' : earlier.back();
    if (rest.starts_with("://")) {
        const auto address = text::before(first_word(rest.substr(3)), "://");  // a list of URLs may have no blanks
        const auto login = address.substr(0, login_size(address));
        return name == "ssh" && !text::contains(login, ":") ? "" : secret_in_login(login);  // git@ is no token
    }
    if (const auto token = issued_token(name, text); !token.empty()) return token;
    if (earlier.ends_with("/t/") && name.size() >= 30) return name;  // a conda channel's token
    if (previous == '/' || previous == '\\') return {};              // the name of a folder or file
    if ((previous == '?' || previous == '&' || earlier.ends_with("&amp;")) && rest.starts_with('=')) {
        const auto value = text::before(text::before(first_word(rest.substr(1)), "&"), "#sha256=");
        if (is_variable_reference(value.substr(0, value.find_first_of("#'\"`,;)]")))) return {};
        if (is_secret_parameter(name)) return without_closing_marks(value);
    }
    if (const auto value = secret_value(name, rest); !value.empty()) return value;
    if ((name == "Bearer" || name == "-u" || name == "--user") && rest.starts_with(' ')) {
        const auto value = value_at(rest.substr(1));
        const auto password = text::after(value, ":");
        if (name == "Bearer") return value.size() >= 16 ? value : "";
        return is_number(password) || password.starts_with('$') || password.starts_with('/') ? "" : password;
    }
    const bool starts_word = text::is_space(previous) || is_quote(previous) || has(std::string_view("=(,["), previous);
    const bool may_be_user = !rest.empty() && has(std::string_view(":.%@"), rest.front());
    return starts_word && may_be_user ? text.substr(0, bare_login_size(first_word(text))) : "";
}

}  // namespace

size_t login_size(std::string_view address) {
    const auto authority = address.substr(0, address.find_first_of("/?#"));
    const size_t at_sign = authority.rfind('@');
    const size_t size = at_sign == address.npos ? 0 : at_sign;
    const size_t last = address.rfind('@');
    if (last == address.npos || last == at_sign || !text::contains(authority, ":") || authority.starts_with('[')) {
        return size;
    }
    const bool has_bad_port = at_sign == address.npos && !is_number(text::after(authority, ":"));
    // In "host:80/page?mail=me@example.org" the `@` belongs to the query.
    const bool in_query = text::contains(text::after(address.substr(0, last), "/"), "?");
    return has_bad_port || (!in_query && starts_with_host(address.substr(last + 1))) ? last : size;
}

bool has_unencoded_login(std::string_view url) {
    const auto address = text::after(url, "://");
    return address.substr(0, login_size(address)).find_first_of("/?#") != address.npos;
}

std::string mask_secrets(std::string_view text) {
    const auto with_names = with_variable_names(text);
    text = with_names;
    std::string result;
    while (!text.empty()) {
        result += text::take_while(text, [](char c) { return !is_name_part(c); });
        auto rest = text;
        const auto name = text::take_while(rest, is_name_part);
        if (const auto secret = secret_at(result, name, text); !secret.empty()) {
            const auto start = static_cast<size_t>(secret.data() - text.data());
            result.append(text.substr(0, start)).append(mask);
            text.remove_prefix(start + secret.size());
        } else {
            result += name;
            text = rest;
        }
    }
    return result;
}

}  // namespace fa_doctor::url
