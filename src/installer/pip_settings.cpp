#include "fa_doctor/installer/process.hpp"
#include "fa_doctor/installer/settings.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::installer {
namespace {

constexpr const char* kept_pip_settings[] = {
    "index-url",    "pypi-url",         "extra-index-url", "find-links",       "no-index",
    "trusted-host", "keyring-provider", "constraint",      "build-constraint", "uploaded-prior-to",
    "only-binary",  "prefer-binary",    "proxy",           "no-proxy-env",     "cert",
    "client-cert",  "timeout",          "default-timeout", "retries",          "resume-retries",
    "cache-dir",    "no-cache-dir",     "use-feature",     "use-deprecated",   "require-virtualenv",
    "require-venv"};

}  // namespace

Strings pip_list(const UserSettings& settings, const std::string& name) {
    const auto found = settings.pip.find(name);
    const auto words = found == settings.pip.end() ? std::vector<std::string_view>() : text::words(found->second);
    return {words.begin(), words.end()};
}

bool is_true(std::string_view setting) {
    return has(Strings{"1", "y", "yes", "t", "true", "on"}, text::lower(setting));
}

UserSettings read_pip_settings(const Python& python, const Catalog& catalog) {
    Strings arguments{"settings"};
    arguments.insert(arguments.end(), std::begin(kept_pip_settings), std::end(kept_pip_settings));
    auto command = probe::python_script(python.executable, "run_pip.py", arguments);
    command.time_limit = 0;
    command.on_line = [](std::string_view /*it may hold a login*/) {};
    const auto outcome = run_installer(command, "cannot read pip's settings");

    UserSettings settings;
    auto& pip = settings.pip;
    for (const auto field : probe::answer_fields(outcome.out)) {
        if (field.empty()) break;
        pip.emplace(text::cut(field, "="));
    }
    for (const auto& [alias, name] :
         {std::pair{"pypi-url", "index-url"}, {"default-timeout", "timeout"}, {"require-venv", "require-virtualenv"}}) {
        if (auto entry = pip.extract(alias)) pip.emplace(name, entry.mapped());
    }
    for (const char* name : {"cert", "client-cert"}) {
        if (pip.contains(name) && pip[name].starts_with("~/")) pip[name].replace(0, 1, sys::home_folder());
    }
    // Of pip's switches, only these two concern where packages come from.
    for (const auto& [name, kept] : {std::pair{"use-feature", "truststore"}, {"use-deprecated", "legacy-certs"}}) {
        const bool is_on = has(pip_list(settings, name), kept);
        pip.erase(name);
        if (is_on) pip[name] = kept;
    }
    for (const auto& file : pip_list(settings, "constraint"))
        settings.constraints.includes.push_back({.place = file, .is_constraints = true});
    if (pip.contains("no-index") && is_true(pip["no-index"])) return settings;
    settings.indexes.urls = pip_list(settings, "extra-index-url");
    settings.indexes.urls.push_back(pip.contains("index-url") ? pip["index-url"]
                                                              : catalog.publishers.installer_index().address);
    return settings;
}

}  // namespace fa_doctor::installer
