#include <sstream>

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {
namespace {

/// The user's files without their indexes, for a command that names others in their place.
std::string without_indexes(const std::string& config) {
    auto settings = toml::parse(config);
    for (auto* table : {&settings, settings["pip"].as_table()}) {
        for (const char* key : {"index", "index-url", "extra-index-url", "no-index"}) {
            if (table != nullptr) table->erase(key);
        }
    }
    std::ostringstream stream;
    stream << settings;
    return stream.str();
}

}  // namespace

std::string name_of_tied_index(const std::string& address) {
    return "TIED" + std::to_string(std::hash<std::string>()(address));
}

void Installer::add_pips_settings_for_uv(sys::Invocation& command) {
    const auto& settings = user_settings();
    for (const auto& [name, variable] : {std::pair{"trusted-host", "UV_INSECURE_HOST"},
                                         {"build-constraint", "UV_BUILD_CONSTRAINT"},
                                         {"client-cert", "SSL_CLIENT_CERT"},
                                         {"cert", "SSL_CERT_FILE"},
                                         {"proxy", "http_proxy"},
                                         {"proxy", "https_proxy"},
                                         {"proxy", "HTTP_PROXY"},
                                         {"proxy", "HTTPS_PROXY"},
                                         {"retries", "UV_HTTP_RETRIES"}}) {
        if (settings.pip.contains(name)) command.variables[variable] = settings.pip.at(name);
    }
    for (const auto& seconds : pip_list(settings, "timeout"))
        command.variables["UV_HTTP_TIMEOUT"] =
            std::to_string(std::max(1, text::number(text::before(seconds, ".")).value_or(30)));
    if (pip_list(settings, "keyring-provider") == Strings{"subprocess"})
        command.variables["UV_KEYRING_PROVIDER"] = "subprocess";
    for (const auto& packages : pip_list(settings, "only-binary"))
        command.arguments.push_back("--only-binary=" + packages);
    // pip trusts the system's certificates, and those that requests is told of.
    for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
        if (const auto bundle = sys::variable_text(name); !bundle.empty() && !settings.pip.contains("cert"))
            command.variables["SSL_CERT_FILE"] = bundle;
    }
    command.variables["UV_SYSTEM_CERTS"] = "1";
}

sys::Outcome Installer::run_uv(const Strings& arguments, const std::string& requirements, const std::string& failure,
                               const std::string& more_config) {
    const auto& settings = user_settings();
    const auto& sources = options_.sources;
    sys::Invocation command{.arguments = {uv_.path, "pip"}};
    auto& variables = command.variables;
    append(command.arguments, arguments);
    const bool avoids_cache = std::erase(command.arguments, "--no-cache-dir") > 0;
    for (const auto& name : unwanted_uv_variables(settings.are_uvs)) variables[name] = std::nullopt;
    variables["UV_PYTHON_DOWNLOADS"] = "never";
    if (!settings.are_uvs) add_pips_settings_for_uv(command);
    add_network_variables(command);
    const auto date = exclude_newer();
    variables["UV_EXCLUDE_NEWER"] = date.empty() ? std::nullopt : std::optional(date);

    // uv's own files and variables say more of an index than its URL, so they are left to speak where they can.
    const auto& in_force = indexes();
    const auto is_out_of_reach = [&](const std::string& place) {
        return network_.offline && !uses_cached_indexes_ && url::is_remote(place);
    };
    const bool own_indexes_hold =
        settings.are_uvs && uv_.is_tested && !sources.no_index && std::ranges::none_of(in_force.urls, is_out_of_reach);
    auto extras = index::general_extra_indexes(sources, in_force);
    auto main = sources.index;
    if (!own_indexes_hold) {
        for (const char* name : {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"})
            variables[name] = std::nullopt;
        append(extras, in_force.urls);
        std::erase_if(extras, is_out_of_reach);
        main.clear();
        if (extras.empty()) command.arguments.emplace_back("--no-index");
        if (!extras.empty()) main = extras.back(), extras.pop_back();
        variables["UV_INDEX_STRATEGY"] = in_force.takes_first ? "first-index" : "unsafe-best-match";
    }
    const auto add_to_variable = [&](const char* name, Strings places, const char* separator) {
        for (auto& place : places) place = address_for_installer(place);
        if (!variables.contains(name) && !sys::variable_text(name).empty()) places.push_back(sys::variable_text(name));
        if (!places.empty()) variables[name] = text::join(places, separator);
    };
    add_to_variable("UV_INDEX", extras, " ");
    add_to_variable("UV_FIND_LINKS", find_links(), ",");
    for (const auto& [package, address] : sources.tied) {
        const auto login = url::credentials(address_for_installer(address));
        if (login.empty()) continue;
        variables["UV_INDEX_" + name_of_tied_index(address) + "_USERNAME"] = url::decode(text::before(login, ":"));
        variables["UV_INDEX_" + name_of_tied_index(address) + "_PASSWORD"] = url::decode(text::after(login, ":"));
    }
    if (!main.empty()) {
        variables["UV_DEFAULT_INDEX"] = address_for_installer(main);
        variables["UV_INDEX_URL"] = std::nullopt;
    }

    for (const auto& option : options_.file_options) {
        if (has(Strings{"--pre", "--only-binary", "--no-binary", "--trusted-host"}, option.name))
            command.arguments.push_back(option.value.empty() ? option.name : option.name + "=" + option.value);
    }
    if (network_.offline) add_once(command.arguments, "--offline");
    if (must_not_cache() || avoids_cache) {
        append(command.arguments, {"--cache-dir", scratch() / (avoids_cache ? "fresh-cache" : "cache")});
    } else if (uv_.is_ours && !sys::variable("UV_CACHE_DIR")) {
        variables["UV_CACHE_DIR"] = fs::path(own_uv_folder(network_.cache_folder)) / "cache";
    }
    if (!python_.executable.empty()) append(command.arguments, {"--python", python_.executable});
    sys::log_debug("running " + text::shell_join(command.arguments));

    const sys::MemoryFile config((own_indexes_hold ? settings.uv_config : without_indexes(settings.uv_config)) + "\n" +
                                 more_config);
    const sys::MemoryFile listed(requirements);
    append(command.arguments, {"--config-file", config.path()});
    const sys::MemoryFile older_setuptools("setuptools<81");
    if (needs_pkg_resources_)
        append(command.arguments, {"--build-constraint", url::from_path(older_setuptools.path())});
    if (arguments.front() == "install") command.arguments.emplace_back("--requirement");
    command.arguments.push_back(listed.path());
    try {
        return run_with_builds(std::move(command), failure);
    } catch (const InstallerError& error) {
        // Many old setup scripts import it, and setuptools 82 no longer has it.
        if (!text::contains(error.output, "No module named 'pkg_resources'") ||
            std::exchange(needs_pkg_resources_, true))
            throw;
        return run_uv(arguments, requirements, failure, more_config);
    }
}

}  // namespace fa_doctor::installer
