#include "fa_doctor/installer/installer.hpp"

#include <cmath>

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/pep/toml.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {

Installer::Installer(const Environment& environment, InstallerOptions options, net::Settings& network,
                     const Catalog& catalog)
    : python_(environment.python ? *environment.python : Python()),
      pip_version_(environment.installed_version("pip")),
      setuptools_version_(environment.installed_version("setuptools")),
      options_(std::move(options)),
      network_(network),
      catalog_(catalog) {
    if (options_.choice == "pip" && !has_pip())
        throw Error(Exit::failed, "installer", "this environment has no pip; use --installer uv");
}

UserSettings Installer::read_user_settings() {
    const auto& choice = options_.choice;
    const auto pypi = catalog_.publishers.installer_index().address;
    const auto names_sources = [&](const UserSettings& settings) {
        const auto& urls = settings.indexes.urls;
        return urls.size() != 1 || text::trim(urls.front(), "/") != pypi || !settings.constraints.includes.empty() ||
               !settings.constraints.constraints.empty();
    };
    if (choice != "pip") uv_ = find_uv(python_.prefix, network_.cache_folder);
    auto pips = has_pip() && choice != "uv" ? std::optional(read_pip_settings(python_, catalog_)) : std::nullopt;
    if (pips) network_.pip_cert = pips->pip.contains("cert") ? pips->pip.at("cert") : "";
    if (pips && (uv_.path.empty() || uv_.is_ours || names_sources(*pips))) return *pips;
    if (uv_.path.empty()) {
        // Only the variables can say where uv itself is to come from.
        for (const char* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"}) {
            if (const auto index = sys::variable_text(name); !index.empty()) return {.indexes = {.urls = {index}}};
        }
        return {.indexes = {.urls = {pypi}}};
    }
    auto uvs = read_uv_settings(uv_.path, python_.executable, network_.proxy.empty());
    return pips && !names_sources(uvs) ? *pips : uvs;
}

const UserSettings& Installer::user_settings() {
    if (!user_settings_) user_settings_ = read_user_settings();
    return *user_settings_;
}

const index::InstallerIndexes& Installer::indexes() {
    if (indexes_) return *indexes_;
    const auto& sources = options_.sources;
    auto indexes = user_settings().indexes;
    if (sources.no_index) indexes.urls.clear();
    if (!sources.index.empty() && !indexes.urls.empty()) indexes.urls.pop_back();
    if (!sources.index.empty()) indexes.urls.push_back(sources.index);
    indexes.takes_first = indexes.takes_first || sources.takes_first_index;
    for (auto& place : indexes.urls)
        place = url::is_remote(place) ? network_.keep_credentials(place) : url::from_path(index::local_path(place));
    return indexes_.emplace(std::move(indexes));
}

bool Installer::uv_can_take_pips_settings() {
    const auto& pip = user_settings().pip;
    const auto is_prefer_binary = [](const auto& option) { return option.name == "--prefer-binary"; };
    return !(pip.contains("prefer-binary") && is_true(pip.at("prefer-binary"))) &&
           std::ranges::none_of(options_.file_options, is_prefer_binary) &&
           pip_list(user_settings(), "keyring-provider") != Strings{"import"} && !pip.contains("no-proxy-env");
}

bool Installer::uses_uv() {
    if (uses_uv_) return *uses_uv_;
    const bool may_use_pip = has_pip() && options_.choice != "uv";
    if (options_.choice == "pip" || (!uv_can_take_pips_settings() && may_use_pip)) return *(uses_uv_ = false);
    if (!uv_.is_tested) {
        auto places = options_.sources.extra_indexes;
        append(places, indexes().urls);
        if (auto fetched = fetch_uv(options_.sources.find_links, places, network_, catalog_); fetched.is_tested) {
            uv_ = std::move(fetched);
            if (!may_use_pip || user_settings_->are_uvs) {
                user_settings_ = read_uv_settings(uv_.path, python_.executable, network_.proxy.empty());
                indexes_.reset();
            }
        }
    }
    uses_uv_ = uv_.is_tested || (!may_use_pip && !uv_.path.empty());
    if (*uses_uv_ || may_use_pip) return *uses_uv_;
    if (has_pip()) throw Error(Exit::failed, "installer", "uv is not on PATH, and no index has it");
    throw Error(Exit::failed, "installer",
                "this environment has no pip, uv is not on PATH, and no index has it; add pip with")
        .with(make_command(Command::Tool::python, {"-m", "ensurepip"}));
}

bool Installer::switch_to_pip() {
    if (!has_pip() || options_.choice == "uv" || !uses_uv() || indexes().takes_first) return false;
    uses_uv_ = false;
    return true;
}

fs::path Installer::scratch() {
    if (!scratch_) scratch_ = std::make_unique<sys::ScratchFolder>(sys::temporary_folder());
    return scratch_->path();
}

std::string Installer::address_for_installer(const std::string& place) const {
    if (!url::is_remote(place)) return text::contains(place, "://") ? place : url::from_path(index::local_path(place));
    auto address = place;
    if (const auto login = network_.credentials.find(url::origin(place));
        login != network_.credentials.end() && url::credentials(place).empty())
        address.insert(address.find("://") + 3, login->second + "@");
    return text::replace_all(text::replace_all(address, " ", "%20"), ",", "%2C");
}

/// pip passes over a folder that does not exist, where uv would stop.
Strings Installer::find_links() {
    auto places = pip_list(user_settings(), "find-links");
    append(places, options_.sources.find_links);
    std::erase_if(places, [&](const std::string& place) {
        return url::is_remote(place) ? network_.offline : !sys::exists(index::local_path(place));
    });
    for (auto& place : places) place = address_for_installer(place);
    return places;
}

/// A cache keeps the addresses of its pages, and a query may hold a token.
bool Installer::must_not_cache() {
    const auto has_query = [](const std::string& place) { return url::is_remote(place) && text::contains(place, "?"); };
    return network_.no_cache || user_settings().pip.contains("no-cache-dir") ||
           std::ranges::any_of(options_.sources.find_links, has_query) ||
           std::ranges::any_of(options_.sources.extra_indexes, has_query);
}

// Whatever may hold a secret goes by variable, since any user can read a command line.
void Installer::add_network_variables(sys::Invocation& command) {
    command.inherited_descriptor = options_.lock_descriptor;
    // pip and uv wait for as long as any byte arrives. Their own time-outs and retries get to end first.
    command.stall_limit = 20 * network_.timeout;
    command.variables["NO_COLOR"] = "1";
    command.variables["PYTHONINSPECT"] = std::nullopt;
    command.variables["TMPDIR"] = scratch();  // an interrupted installer leaves its downloads behind
    if (!network_.cert.empty()) {
        const auto bundle = net::write_trust_bundle(network_, scratch());
        for (const char* name : {"FA_DOCTOR_PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"})
            command.variables[name] = bundle;
    }
    for (const char* name : {"FA_DOCTOR_PIP_PROXY", "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
        if (!network_.proxy.empty()) command.variables[name] = network_.proxy;
    }
    for (const char* name : {"FA_DOCTOR_PIP_TIMEOUT", "UV_HTTP_TIMEOUT", "UV_HTTP_CONNECT_TIMEOUT"}) {
        if (network_.timeout_was_given)
            command.variables[name] = std::to_string(std::lround(std::ceil(network_.timeout)));
    }
    for (const char* name : {"FA_DOCTOR_PIP_RETRIES", "FA_DOCTOR_PIP_RESUME_RETRIES", "UV_HTTP_RETRIES"}) {
        if (network_.retries_were_given) command.variables[name] = std::to_string(network_.retries);
    }
}

void Installer::install_into(const std::string& prefix, const std::string& requirements, const Strings& options,
                             const std::string& failure) {
    // Before 3.11, Python leaves forward slashes in such a path, and Windows then refuses it.
    const bool takes_long_paths = uses_uv() || python_.version >= Version("3.11");
    Strings arguments{"install", "--no-deps", "--prefix",
                      takes_long_paths ? sys::without_length_limit(prefix) : prefix};
    append(arguments, options);
    if (uses_uv()) return void(run_uv(arguments, requirements, failure));
    // Without --ignore-installed, pip would uninstall the environment's own copy. Without --use-pep517, it would make
    // an editable install with `setup.py develop`, which leaves no record of its files.
    append(arguments, {"--ignore-installed", "--no-warn-script-location", "--no-user", "--use-pep517"});
    run_pip(arguments, requirements, failure);
}

void Installer::install_tools(const Strings& requirements, const std::string& folder) {
    const auto lines = text::join(requirements, "\n");
    const auto failure = "cannot get " + text::join(requirements, ", ");
    const bool was_getting_tools = std::exchange(is_getting_tools_, true);
    uses_uv() ? run_uv({"install", "--target", folder}, lines, failure)
              : run_pip({"install", "--no-compile", "--no-user", "--target", folder}, lines, failure);
    is_getting_tools_ = was_getting_tools;
}

sys::Invocation Installer::with_network(Strings arguments) {
    sys::Invocation command{.arguments = std::move(arguments)};
    add_network_variables(command);
    return command;
}

std::string Installer::exclude_newer() {
    const auto& settings = user_settings();
    const auto config = toml::parse(settings.uv_config);
    for (const auto& each : {options_.sources.exclude_newer, sys::variable_text("UV_EXCLUDE_NEWER"),
                             config["pip"]["exclude-newer"].value_or(config["exclude-newer"].value_or(std::string())),
                             text::join(pip_list(settings, "uploaded-prior-to"), " ")}) {
        if (!each.empty()) return each == "false" || is_getting_tools_ ? "" : each;
    }
    return "";
}

}  // namespace fa_doctor::installer
