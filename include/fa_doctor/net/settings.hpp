#pragma once

#include <map>
#include <string>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::net {

struct Settings {
    bool offline = false;
    Strings mirrors;
    std::string proxy;
    std::string cert;
    double timeout = 30;         // seconds without a connection, or with next to no data
    double connect_timeout = 0;  // a shorter limit for connecting alone; 0 is none
    int retries = 4;
    bool timeout_was_given = false;  // these two then outrank the installer's own settings
    bool retries_were_given = false;
    std::string github_api = "https://api.github.com";
    std::string cache_folder;
    bool no_cache = false;      // for downloads
    std::string python_prefix;  // the environment on this machine whose pip is asked for its configuration

    std::optional<std::string> pip_cert;  // where its configuration has been read already

    /// Takes the credentials out of a URL, to be sent to its origin only. Only a URL for git keeps its own.
    std::string keep_credentials(const std::string& url);
    std::map<std::string, std::string> credentials;

    /// Where to try for a file, in order. A mirror is FROM=TO, or only a TO that stands in for https://github.com.
    Strings sources_for(const std::string& url) const;

    /// The same for a list of wheels. It holds the hashes, so only a mirror that names its FROM may serve it.
    Strings sources_for_list(const std::string& url) const;

    /// The address that one under a FROM=TO mirror stands for.
    std::string without_mirror(const std::string& url) const;
    /// The same for a link that was found on the mirror's copy of `page`.
    std::string original_of_link(const std::string& link, const std::string& page) const;
};

/// As PEM text: --cert, the system's CAs, and those that the usual variables and pip's configuration name.
std::string trusted_certificates(const Settings& settings);

/// Writes `trusted_certificates` to a file in `folder`, for programs that take only one CA file. Returns its path.
std::string write_trust_bundle(const Settings& settings, const std::string& folder);

/// The cache folder, made if need be, or the folder for temporary files where the cache cannot be written.
std::string writable_cache_folder(const Settings& settings);

/// The FROM and the TO of a mirror; FROM is empty in the plain form, whose query may hold another URL.
std::pair<std::string, std::string> parts_of_mirror(const std::string& mirror);

bool is_loopback(const std::string& url);

}  // namespace fa_doctor::net
