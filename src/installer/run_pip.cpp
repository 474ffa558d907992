#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/dates.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {

void Installer::borrow_pip(const char* requirement) {
    const std::string folder = scratch() / "pip";
    install_tools({requirement}, folder);
    borrowed_pip_ = folder;
}

bool Installer::pip_can_report() {
    if (!borrowed_pip_.empty() || !pip_version_ || *pip_version_ >= Version("22.2")) return true;
    try {
        borrow_pip();
    } catch (const InstallerError& error) {
        sys::log_debug(error.what());
    }
    return !borrowed_pip_.empty();
}

sys::Invocation Installer::pip_command(const Strings& arguments) {
    // With uv as the installer, pip only runs build backends.
    const auto date = uses_uv() ? "" : exclude_newer();
    if (!date.empty() && borrowed_pip_.empty() && pip_version_ < Version("26")) borrow_pip("pip>=26");
    if (!has_pip() && borrowed_pip_.empty()) borrow_pip();
    Strings words{"run"};
    append(words, arguments);
    append(words, {"--disable-pip-version-check", "--no-input"});
    for (const auto& option : options_.file_options)
        words.push_back(option.value.empty() ? option.name : option.name + "=" + option.value);
    if (must_not_cache()) words.emplace_back("--no-cache-dir");

    const auto& in_force = indexes();
    auto places = index::general_extra_indexes(options_.sources, in_force);
    append(places, in_force.urls);
    std::erase_if(places, [&](const std::string& place) { return network_.offline && url::is_remote(place); });
    for (auto& place : places) place = address_for_installer(place);
    auto settings = user_settings().pip;
    for (const char* name : {"constraint", "require-virtualenv", "no-index", "index-url", "uploaded-prior-to"})
        settings.erase(name);
    if (!date.empty()) settings["uploaded-prior-to"] = latest_upload(date, sys::unix_time());
    if (places.empty()) words.emplace_back("--no-index");
    if (!places.empty()) settings["index-url"] = places.back(), places.pop_back();
    settings["extra-index-url"] = text::join(places, " ");
    settings["find-links"] = text::join(find_links(), " ");

    sys::log_debug("running pip " + text::shell_join({words.begin() + 1, words.end()}));
    auto command = probe::python_script(python_.executable, "run_pip.py", words);
    command.time_limit = 0;
    for (const auto& [name, value] : settings) {
        auto variable = "FA_DOCTOR_PIP_" + text::replace_all(name, "-", "_");
        std::ranges::transform(variable, variable.begin(), [](unsigned char c) { return std::toupper(c); });
        command.variables[variable] = value;
    }
    add_network_variables(command);
    command.variables["FA_DOCTOR_BORROWED_PIP"] = borrowed_pip_;  // an embedded Python ignores PYTHONPATH
    return command;
}

sys::Outcome Installer::run_pip(Strings arguments, const std::string& requirements, const std::string& failure) {
    const sys::MemoryFile listed(requirements);
    append(arguments, {"--requirement", listed.path()});
    return run_with_builds(pip_command(arguments), failure);
}

}  // namespace fa_doctor::installer
