#include "fa_doctor/plan/pip_alone.hpp"

#include <fmt/core.h>

#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/tools.hpp"
#include "fa_doctor/plan/torch_choice.hpp"

namespace fa_doctor::plan {
namespace {

using Tool = Command::Tool;
constexpr Series oldest_listed_torch{2, 5};

/// Prints what the name of a wheel must match.
Step showing_versions() {
    return manual_step(make_command(Tool::python, {"-c", "import sys, torch; print(sys.version, torch.__version__)"}));
}

Step running(const std::string& package, const Environment& environment, Tool tool, const Strings& words) {
    auto step = package_step(package, environment);
    step.command = make_command(tool, words);
    return step;
}

/// PyTorch's index has a folder for each CUDA, and torch's own version names the right one.
Fix from_torchs_index(const std::string& package, const Environment& environment, const Catalog& catalog) {
    Fix fix{.summary = fmt::format("install the {} for this torch, from torch's own index", package)};
    // torchaudio has torch's number, and its newer releases do not pin torch.
    const bool has_torchs_number = package == "torchaudio";
    if (!environment.has_cuda_torch()) {
        // pip runs twice: to replace a broken copy of any version, and then to go back to the release for this torch.
        const auto code = fmt::format(
            "import subprocess, sys, torch; v, _, cuda = torch.__version__.partition('+'); "
            "[subprocess.run([sys.executable, '-m', 'pip', 'install', {}, '--index-url', '{}' + cuda] + more) "
            "for more in (['--force-reinstall', '--no-deps'], ['torch==' + v])]",
            has_torchs_number ? "'torchaudio<=' + v" : "'" + package + "'", torch_index(""));
        fix.steps = {running(package, environment, Tool::python, {"-c", code})};
        return fix;
    }
    const auto& torch = *environment.torch;
    TorchBuild build{.release = catalog.torch.find_release(torch.version.series()), .cuda = *torch.cuda};
    if (build.release != nullptr && build.release->newest.part(2) > torch.version.part(2))
        build.patches_back = build.release->newest.part(2) - torch.version.part(2);
    const auto version = build.release != nullptr ? companion_version(package, build, catalog) : "";
    fix.steps = {
        running(package, environment, Tool::installer_add,
                {version.empty() ? package : package + "==" + version, "torch==" + torch.version.public_version().str(),
                 "--index-url", torch_index(build.label())})};
    return fix;
}

/// "3.1 for torch 2.5, 3.2 for 2.6", or nothing where one release serves them all.
std::string releases_by_torch(const match::Query& query, const Environment& environment,
                              const match::CandidateProvider& wheels, const Catalog& catalog) {
    Strings pairs;
    std::optional<Series> last;
    for (const auto& release : catalog.torch.releases()) {
        if (release.newest.series() < oldest_listed_torch) continue;
        const auto wheel =
            likely_wheel(query, with_torch(environment, {.release = &release, .cuda = release.cudas.back()}, catalog),
                         wheels, catalog);
        if (!wheel || std::exchange(last, wheel->name.version.series()) == wheel->name.version.series()) continue;
        pairs.push_back(fmt::format("{} from torch {}", last->str(), release.newest.series().str()));
    }
    return pairs.size() > 1 ? text::join(pairs, ", ") : "";
}

Fix from_installers_index(const match::Query& query, const Environment& environment,
                          const match::CandidateProvider& wheels, const Catalog& catalog) {
    const auto& package = query.package();
    if (const auto wheel = likely_wheel(query, environment, wheels, catalog)) {
        return {.summary = "install the release for this torch",
                .steps = {wheel_step(query, wheel, environment, catalog)}};
    }
    Fix fix{.summary =
                query.requirement.specifier.empty() ? "install its newest release" : "install a version in that range",
            .steps = {running(package, environment, Tool::installer_add,
                              {"--upgrade", "--no-deps", query.requirement.str()})}};
    const auto table =
        query.requirement.specifier.empty() ? releases_by_torch(query, environment, wheels, catalog) : "";
    if (table.empty()) return fix;
    fix.summary =
        fmt::format("install the {} for the torch that the first command prints: {}. The last command takes the newest",
                    package, table);
    fix.steps.insert(fix.steps.begin(), showing_versions());
    return fix;
}

}  // namespace

std::optional<Wheel> likely_wheel(const match::Query& query, Environment environment,
                                  const match::CandidateProvider& wheels, const Catalog& catalog) {
    if (!environment.torch) return std::nullopt;
    if (!environment.python)
        environment.python =
            Python{.version = Version(environment.torch->version.series() < Series{2, 4} ? "3.10" : "3.12")};
    const auto choice = match::choose(wheels, {environment}, query, catalog, match::Listing::fitting);
    return choice.is_sure() ? std::optional(choice.chosen->wheel) : std::nullopt;
}

std::optional<Fix> by_pip_alone(const match::Query& query, const Environment& environment,
                                const match::CandidateProvider& wheels, const Catalog& catalog) {
    const auto& package = query.package();
    const auto* spec = catalog.packages.find(package);
    if (spec != nullptr && has(spec->publishers, "pytorch") && !spec->cpu_build_serves &&
        query.requirement.specifier.empty())
        return from_torchs_index(package, environment, catalog);

    auto all =
        wheels.find(package, [&](const WheelOutline& name) { return name.platform_tag == environment.platform; });
    std::erase_if(all, [&](const Wheel& wheel) { return !query.requirement.specifier.contains(wheel.name.version); });
    if (all.empty()) return std::nullopt;
    const auto& newest = *std::ranges::max_element(all, {}, [](const Wheel& each) {
        return std::tuple(!each.release->tag.empty(), each.name.label.torch, each.name.version.public_version());
    });
    if (newest.url().empty()) return from_installers_index(query, environment, wheels, catalog);
    const auto& publisher = newest.release->publisher;
    return Fix{.summary = fmt::format("take the wheel whose name has the Python, torch and CUDA that this prints from "
                                      "{}, and give its URL to pip install",
                                      newest.release->tag.empty() ? "https://" + publisher
                                                                  : "https://github.com/" + publisher + "/releases"),
               .steps = {showing_versions()}};
}

}  // namespace fa_doctor::plan
