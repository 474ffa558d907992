#include "fa_doctor/install/resolver.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {
namespace {

Strings arguments_for(const Question& question, const Installer& installer, const std::string& scratch) {
    const auto folder = scratch + "/held";
    sys::remove_tree(folder);
    sys::make_folders(folder);
    Strings pins{folder};
    for (const auto& [name, version] : question.held) pins.push_back(name + "==" + version);
    run_installer(probe::python_script(installer.python().executable, "stand_in_wheels.py", pins),
                  "cannot write " + folder);
    Strings arguments{"--constraint", scratch + "/held.txt"};
    sys::write_atomically(arguments.back(), text::join(question.constraints, "\n"));
    for (const auto& wheel : sys::list_folder(folder)) {
        arguments.push_back(fmt::format("{} @ {}", text::before(wheel, "-"), url::from_path(folder + "/" + wheel)));
    }
    append(arguments, question.needs);
    return arguments;
}

void add_pin(Pins& pins, std::string_view name, std::string_view version) {
    if (Version::parse(version)) pins[normalize_name(name)] = version;
}

Pins ask_pip(const Installer& installer, const Strings& options, const std::string& scratch) {
    const auto report_file = scratch + "/resolved.json";
    Strings arguments{"install", "--dry-run", "--report", report_file};
    append(arguments, options);
    auto command = installer.pip_command(arguments, scratch + "/tools");
    std::erase(command.arguments, "--no-deps");
    run_installer(std::move(command), "no versions of the dependencies go together with what is installed");
    Pins pins;
    const auto report = nlohmann::json::parse(sys::read_file(report_file).value_or(""));
    for (const auto& each : report.at("install")) {
        const auto& metadata = each.at("metadata");
        add_pin(pins, metadata.at("name").get<std::string>(), metadata.at("version").get<std::string>());
    }
    return pins;
}

}  // namespace

Pins resolve_here(const Installer& installer, const Question& question, const std::string& scratch) {
    const auto arguments = arguments_for(question, installer, scratch);
    if (!installer.is_uv()) return ask_pip(installer, arguments, scratch);
    Pins pins;
    const auto printed = installer.dry_run_with_uv(arguments);
    for (auto line : text::split(printed, '\n')) {
        if (text::consume(line, " + "))
            add_pin(pins, text::before(line, "=="), text::before(text::after(line, "=="), " "));
    }
    return pins;
}

Pins resolve_for_platform(const Installer& installer, const Strings& platform, const Question& question,
                          const std::string& scratch) {
    Strings arguments{"--target", scratch + "/nowhere"};  // pip takes a platform only with a target
    append(arguments, platform);
    append(arguments, arguments_for(question, installer, scratch));
    return ask_pip(installer, arguments, scratch);
}

}  // namespace fa_doctor::install
