#include "fa_doctor/diagnose/project.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/trial.hpp"

namespace fa_doctor::diagnose {

Finding unlisted_package(const std::string& package, bool is_guarded) {
    return {.code = Code::package_not_installed,
            .severity = is_guarded ? Severity::note : Severity::warning,
            .package = package,
            .summary = fmt::format("the project {} {}, and none of its files lists it",
                                   is_guarded ? "can use" : "imports", package),
            .advice = "add it",
            .remedies = {package == "torch" ? Remedy(remedy::run(Command::Tool::doctor, {"install", package}))
                                            : remedy::Install{.package = package}}};
}

Finding unlisted_modules(const Strings& modules) {
    return {
        .code = Code::package_not_installed,
        .severity = Severity::warning,
        .summary = fmt::format("the project imports {}, which none of its dependencies has",
                               text::shortened(text::join(modules, ", "), 200)),
        .advice = "if you need that code, install what its README names; a module's name does not tell its package's"};
}

Finding left_to_conda(const CondaPackages& missing, const Environment& environment) {
    const auto& python = *environment.python;
    const bool is_conda = python.kind == Python::Kind::conda;
    auto words =
        is_conda ? Strings{"conda", "install", "-p", python.prefix} : Strings{"conda", "create", "-p", "./.conda"};
    for (const auto& channel : missing.channels) {
        if (channel != "nodefaults") append(words, {"-c", channel});
    }
    if (!is_conda) append(words, {"python=" + python.version.series().str(), "pip"});
    Strings names;
    for (const auto& [name, written] : missing.specs) names.push_back(name), words.push_back(written);
    return {
        .code = Code::package_not_installed,
        .severity = Severity::warning,
        .summary = fmt::format("{} leaves these to conda, and they are not installed: {}", missing.source,
                               text::shortened(text::join(names, ", "), 200)),
        .advice = is_conda
                      ? "install them with conda"
                      : "make a conda environment with them and repeat this there, or add their counterparts from PyPI",
        .remedies = {remedy::run(Command::Tool::program, words)}};
}

Finding dated_releases(const std::string& day, const std::string& why) {
    return {.code = Code::project_dated,
            .severity = Severity::note,
            .summary = fmt::format(
                "the releases of {} were preferred: the project's dependencies were last committed then", day),
            .evidence = {"with today's, " + text::shortened(why, 300)}};
}

Findings with_search_in(Findings findings, const Strings& paths, const Strings& tried) {
    for (auto& finding : findings) {
        for (auto& each : finding.remedies) {
            auto* search = std::get_if<remedy::Search>(&each);
            if (search == nullptr) continue;
            search->paths = paths;
            if (!tried.empty()) finding.evidence.push_back(tried_in_vain(tried));
        }
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
