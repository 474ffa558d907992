#include "fa_doctor/install/dependencies.hpp"

#include <fmt/core.h>

#include <functional>

#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::install {
namespace {

Strings platform_arguments(const Environment& environment) {
    const auto python = environment.python->abi();
    Strings arguments{"--only-binary=:all:", "--implementation=cp", "--python-version=" + python.version.str(),
                      "--abi=" + python.tag(), "--platform=" + environment.platform};
    if (environment.is_windows()) return arguments;
    // pip takes each platform tag literally.
    const auto cpu = tags::cpu_of(environment.platform);
    arguments.push_back(fmt::format("--platform=manylinux2014_{}", cpu));
    arguments.push_back(fmt::format("--platform=manylinux1_{}", cpu));
    // Where glibc is unknown, it is at least what torch's own wheel needs.
    const int least = environment.torch && environment.torch->cxx11_abi == true ? 28 : 17;
    for (int minor = environment.glibc ? std::min(environment.glibc->minor, 99) : least; minor >= 17; --minor) {
        arguments.push_back(fmt::format("--platform=manylinux_2_{}_{}", minor, cpu));
    }
    return arguments;
}

}  // namespace

Closure with_missing_needs(const std::vector<Metadata>& packages, const std::vector<probe::Distribution>& installed,
                           const Environment& environment, const Fetcher& fetcher, const Installer& installer) {
    // The installer's own message seldom says where a constraint came from.
    auto naming_constraints = fetcher;
    naming_constraints.fetch = [&](const std::vector<plan::RequestItem>& wishes) {
        try {
            return fetcher.fetch(wishes);
        } catch (const InstallerError& error) {
            std::string message = error.what();
            for (const auto& wish : wishes) {
                for (const auto& constraint : installer.constraints_on(wish.package(), environment))
                    message += "; it had to keep to " + constraint.str();
            }
            throw InstallerError(message, error.output);
        }
    };
    const auto present = probe::copy_of_visible_metadata(installed);
    Closure closure(environment, present, naming_constraints,
                    {.is_held = [](const std::string& name) { return name == "torch"; }});
    for (const auto& package : packages) closure.put(package, "");
    try {
        closure.settle(Closure::OtherTorch::is_returned);
    } catch (const Clash& clash) {
        throw InstallerError("no versions of the dependencies go together: " + text::join(clash.finding.evidence, "; "),
                             "");
    }
    return closure;
}

WheelSaver::WheelSaver(const Installer& installer, const Environment& environment)
    : installer_(installer), platform_(platform_arguments(environment)), scratch_(sys::temporary_folder()) {}

std::vector<Metadata> WheelSaver::fetch(const std::vector<plan::RequestItem>& wishes) {
    const auto folder = fmt::format("{}/{}", scratch_.path(), ++rounds_);
    installer_.download(folder, wishes, platform_, scratch_.path() + "/tools");
    std::vector<Metadata> got;
    for (const auto& name : sys::list_folder(folder)) {
        if (!name.ends_with(".whl")) continue;
        try {
            const auto& metadata = got.emplace_back(binary::OpenWheel(folder + "/" + name).archive.metadata());
            paths_[{metadata.name, metadata.version}] = folder + "/" + name;
        } catch (const Malformed& cause) {
            throw Error(Exit::failed, "installer", fmt::format("cannot use {}: {}", name, cause.what()));
        }
    }
    return got;
}

Fetcher WheelSaver::fetcher() {
    return {.fetch = std::bind_front(&WheelSaver::fetch, this), .resolve = [this](const Question& question) {
                return resolve_for_platform(installer_, platform_, question, scratch_.path());
            }};
}

Strings WheelSaver::paths_for(const Closure& closure) const {
    Strings paths;
    for (const auto& added : closure.added()) {
        const auto path = paths_.find({added.metadata.name, added.metadata.version});
        if (path != paths_.end()) paths.push_back(path->second);
    }
    return paths;
}

}  // namespace fa_doctor::install
