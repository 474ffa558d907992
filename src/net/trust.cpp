#include <fmt/core.h>

#include <memory>
#include <mutex>

#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/sys/certificates.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/encoding.hpp"

// Which certificate authorities are trusted.
namespace fa_doctor::net {
namespace {

/// What `pip config list` prints. An environment made by uv has no pip, so the one on PATH is asked next.
std::string pip_configuration(const std::string& python_prefix) {
    const auto python =
        python_prefix.empty() ? "python3" : python_prefix + (sys::on_windows ? "/Scripts/python" : "/bin/python3");
    for (auto arguments : {Strings{python, "-I", "-B", "-m", "pip"}, Strings{"pip3"}}) {
        append(arguments, {"config", "list"});
        const auto outcome = sys::run(
            {.arguments = arguments, .time_limit = sys::probe_time_limit(60), .variables = {{"PIP_QUIET", "0"}}});
        if (outcome.ok()) return outcome.out;
        sys::log_debug("pip config list " + outcome.describe());
    }
    return "";
}

/// pip takes a moment to start, so it is asked once in a run, and only when a certificate is needed.
Strings files_named_by_pip(const std::string& python_prefix) {
    static std::mutex mutex;
    static std::map<std::string, Strings> answers;
    const std::scoped_lock lock(mutex);
    if (answers.contains(python_prefix)) return answers[python_prefix];
    const auto configuration = pip_configuration(python_prefix);
    auto& paths = answers[python_prefix];
    for (const auto line : text::split(configuration, '\n')) {
        const auto [key, quoted] = text::cut(line, "=");  // global.cert='~/ca.pem'
        if (!key.ends_with(".cert")) continue;
        auto path = text::trim(quoted, "'\"");
        const auto home = text::consume(path, "~/") ? sys::home_folder() + "/" : "";
        paths.push_back(home + std::string(path));
    }
    return paths;
}

Strings existing_files(const Strings& candidates) {
    Strings files;
    for (const auto& path : candidates) {
        if (sys::is_file(path)) add_once(files, sys::real_path(path));
    }
    return files;
}

/// All but --cert.
Strings standing_files(const Settings& settings) {
    auto candidates = settings.pip_cert ? Strings{*settings.pip_cert} : files_named_by_pip(settings.python_prefix);
    for (const char* name : {"SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
        candidates.push_back(sys::variable_text(name));
    }
    const auto folders = sys::variable_text("SSL_CERT_DIR");
    for (const auto folder : text::split(folders, sys::list_separator)) {
        // OpenSSL reads only the files there that are named by a hash, such as 5ed36f99.0.
        for (const auto& name : sys::list_folder(std::string(folder))) {
            if (text::number(text::after(name, "."))) candidates.push_back(fmt::format("{}/{}", folder, name));
        }
    }
    if (sys::on_windows) return existing_files(candidates);
    // Found at run time, since one binary serves every distribution.
    const Strings system_bundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                 "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    append(candidates, system_bundles);
    if (std::none_of(system_bundles.begin(), system_bundles.end(), sys::is_file)) {
        candidates.push_back(settings.python_prefix + "/ssl/cacert.pem");  // conda's
    }
    return existing_files(candidates);
}

std::string certificates_in(const std::string& path) {
    return sys::certificates_in_pem(TextDecoder().decode(sys::read_file(path).value_or("")));
}

}  // namespace

std::string trusted_certificates(const Settings& settings) {
    auto pem = certificates_in(settings.cert);
    if (pem.empty() && !settings.cert.empty()) {
        throw input_error(fmt::format(
            "--cert {}: it holds no certificate in PEM form; `openssl x509 -inform der` converts a binary one",
            settings.cert));
    }
    for (const auto& path : standing_files(settings)) pem += certificates_in(path);
    // With none of its own, libcurl asks the store, which can then fetch an authority that it lacks.
    return pem.empty() ? pem : pem + sys::stored_certificates();
}

std::string write_trust_bundle(const Settings& settings, const std::string& folder) {
    auto path = sys::absolute_path(folder) + "/trusted-certificates.pem";
    sys::make_folders(folder);
    sys::write_atomically(path, trusted_certificates(settings));
    return path;
}

}  // namespace fa_doctor::net
