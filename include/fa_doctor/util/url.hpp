#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fa_doctor::url {

/// http or https.
bool is_remote(std::string_view text);

/// Leaves `+` alone: in a wheel's name it is never a space.
std::string decode(std::string_view text);
std::string encode_path(std::string_view path);
std::string from_path(std::string_view absolute_path);
std::string to_path(std::string_view file_url);

/// Of a `file:` URL, or of what is a path already.
std::string path_of(std::string_view place);

/// The decoded last part of the path.
std::string file_name(std::string_view url);

/// The value of KEY in "#KEY=VALUE&...".
std::string fragment(std::string_view url, std::string_view key);
/// In place of the one that it has; empty values are left out.
std::string with_fragment(std::string_view url, const std::string& sha256, const std::string& subdirectory);

/// The parts of "git+ADDRESS@REVISION".
struct Repository {
    std::string address;
    std::string revision;

    /// "vision" and "pytorch/vision", in lower case.
    std::string name() const;
    std::string path() const;
};
std::optional<Repository> repository_of(std::string_view url);

/// Whether libcurl can parse it.
bool is_valid(std::string_view url);

/// "https://host:port", lower case and without credentials; empty for what is not a URL with a host.
std::string origin(std::string_view url);

/// The "user:password" part, still encoded.
std::string credentials(std::string_view url);
std::string without_credentials(std::string_view url);

/// Without the login, query and fragment, any of which may hold a secret.
std::string public_address(std::string_view url);

/// Whether the login holds a `/`, `?` or `#` that is not encoded, so that part of it would be taken for the host.
bool has_unencoded_login(std::string_view url);

/// From now on, `mask_secrets` writes ${NAME} for this value inside URLs. A short or common value is replaced only
/// where it is a whole user name or password, and a bare host never.
void remember_variable(const std::string& name, const std::string& value);

/// `text` with only the remembered variables replaced.
std::string with_variable_names(std::string_view text);

/// The size of the login in `address`, which is a URL after its "://". People leave `/`, `?` and `#` in passwords.
size_t login_size(std::string_view address);

/// Any text, with "****" for the logins in its URLs, for the values of names such as HF_TOKEN, --password or
/// Authorization, and for tokens of well-known shapes.
std::string mask_secrets(std::string_view text);

}  // namespace fa_doctor::url
