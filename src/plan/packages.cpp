#include "fa_doctor/plan/packages.hpp"

#include <fmt/core.h>

#include <array>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/plan/tools.hpp"

namespace fa_doctor::plan {
namespace {

using Tool = Command::Tool;

constexpr const char* transformer_engine = "transformer-engine";

/// With torch pinned, the resolver looks for the release of the package that goes with it, and cannot replace it.
Strings with_torch_held(Strings arguments, const Environment& environment) {
    if (environment.torch) arguments.push_back(environment.torch->pin());
    return arguments;
}

/// For an unknown torch, which no command of the installer's could pin; fa-doctor reads its version on the machine.
Fix by_doctor(const std::string& command, const std::string& package, const Environment& environment) {
    auto step = package_step(package, environment);
    step.command = make_command(Tool::doctor, {command, package});
    return {.summary = "install the release that suits the installed torch", .steps = {step}};
}

/// Transformer Engine's build must see the installed torch: an isolated build picks the core for PyPI's newest.
Steps transformer_engine_steps(const remedy::Install& wanted, const Environment& environment) {
    auto version = environment.installed_version(transformer_engine);
    const auto cuda = environment.has_cuda_torch() ? std::optional(*environment.torch->cuda) : wanted.torch_cuda;
    const bool has_core_extras = !version || version->series() >= Series{2, 9};
    if (version && (!version->local().empty() || (!has_core_extras && cuda && cuda->major > 12))) version.reset();
    const auto extras =
        cuda && (!version || has_core_extras) ? fmt::format("pytorch,core_cu{}", cuda->major) : "pytorch";
    const bool lacks_tools = environment.installed &&
                             !(environment.installed_version("setuptools") && environment.installed_version("wheel"));
    auto steps = addition_steps(lacks_tools ? Strings{"setuptools", "wheel"} : Strings(), environment);
    auto& step = steps.emplace_back(package_step(transformer_engine, environment));
    step.action = Step::Action::build;
    step.to = version ? version->str() : "";
    const auto requirement = fmt::format("transformer_engine[{}]{}", extras, version ? "==" + version->str() : "");
    step.command = make_command(Tool::installer_add,
                                with_torch_held({"--no-build-isolation", "--no-cache-dir", requirement}, environment));
    return steps;
}

}  // namespace

Step package_step(const std::string& package, const Environment& environment) {
    const auto present = environment.installed_version(package);
    return {.action = present ? Step::Action::replace : Step::Action::install,
            .package = package,
            .from = present ? present->str() : ""};
}

Strings install_words(const match::Query& query, const Catalog& catalog) {
    Strings words{"install"};
    if (query.requirement.str() != catalog.packages.default_package().name) words.push_back(query.requirement.str());
    return words;
}

Step wheel_step(const match::Query& query, const std::optional<Wheel>& wheel, const Environment& environment,
                const Catalog& catalog, const Strings& options) {
    auto step = package_step(query.package(), environment);
    auto words = install_words(query, catalog);
    append(words, options);
    step.command = make_command(Tool::doctor, words);
    if (!wheel) return step;
    step.to = wheel->name.version.public_version().str();
    step.url = wheel->url();
    step.sha256 = wheel->sha256;
    return step;
}

std::string describe_steps(const Steps& steps, const Request& request) {
    std::array<std::pair<const char*, Strings>, 3> verbs{{{"remove ", {}}, {"install ", {}}, {"compile ", {}}}};
    for (const auto& step : steps) {
        const auto* item = request.find(step.package);
        if (std::ranges::count(request.removals, step.package, &RequestItem::package) > 0) {
            verbs[0].second.push_back(step.package);
        } else if (item != nullptr && step.action == Step::Action::build) {
            verbs[2].second.push_back(step.package);
        } else if (item != nullptr) {
            const bool keeps_version = !step.to.empty() && text::before(step.from, "+") == step.to;
            verbs[1].second.push_back(step.to.empty()  ? step.package + step.range
                                      : !keeps_version ? step.package + " " + step.to
                                      : item->requirement.specifier.exact_version()
                                          ? step.package + " again"
                                          : "another build of " + step.package);
        }
    }
    Strings parts;
    for (const auto& [verb, packages] : verbs) {
        if (!packages.empty()) parts.push_back(verb + text::join(packages, ", "));
    }
    return text::join(parts, "; ");
}

Steps removal_steps(const std::vector<RequestItem>& items, const Environment& environment) {
    Steps steps;
    Strings packages;
    auto remove_folders = environment.is_windows() ? Strings{"cmd", "/c", "rmdir", "/s", "/q"} : Strings{"rm", "-r"};
    for (const auto& item : items) {
        auto& step = steps.emplace_back(package_step(item.package(), environment));
        step.action = Step::Action::remove;
        step.why = item.why;
        const auto& path = item.requirement.url;
        path.empty() ? packages.push_back(item.package()) : remove_folders.push_back(path);
    }
    if (!packages.empty()) steps.front().command = make_command(Tool::installer_remove, packages);
    if (packages.size() < items.size()) steps.back().command = make_command(Tool::program, remove_folders);
    return steps;
}

Steps addition_steps(const Strings& requirements, const Environment& environment) {
    Steps steps;
    for (const auto& requirement : requirements) {
        const auto parsed = Requirement::parse(requirement);
        steps.push_back(package_step(parsed ? parsed->name : requirement, environment));
    }
    if (!steps.empty()) steps.front().command = make_command(Tool::installer_add, requirements);
    return steps;
}

Fix install_fix(const remedy::Install& wanted, const Environment& environment) {
    if (wanted.package == transformer_engine) {
        return {.summary = "install it against this torch", .steps = transformer_engine_steps(wanted, environment)};
    }
    if (environment.torch.is_unknown() && !wanted.without_isolation)
        return by_doctor("install", wanted.package, environment);
    auto step = package_step(wanted.package, environment);
    const auto arguments =
        wanted.without_isolation ? Strings{"--no-build-isolation", wanted.package} : Strings{wanted.package};
    step.command = make_command(Tool::installer_add, with_torch_held(arguments, environment));
    return {.summary = "install it, with torch held as it is", .steps = {step}};
}

Fix reinstall_fix(const remedy::Reinstall& wanted, const Environment& environment) {
    const auto& package = wanted.package;
    if (package.empty()) return {.summary = "get a build that was made for this machine and this torch"};
    if (package == transformer_engine) {
        // Its parts must all go before it is built afresh, and only `fix` keeps them until the new ones import.
        auto step = package_step(package, environment);
        step.command = make_command(Tool::doctor, {"fix", package, "--yes"});
        return {.summary = "replace every part with a build for this torch", .steps = {step}};
    }
    if (!environment.torch) return by_doctor("fix", package, environment);
    // The first command replaces the copy and cannot touch torch. The second adds its dependencies, and goes back to
    // an older release if the newest does not accept this torch.
    Steps steps(2, package_step(package, environment));
    steps[0].command = make_command(Tool::installer_add, {"--force-reinstall", "--no-deps", "--no-cache-dir", package});
    steps[1].command = make_command(Tool::installer_add, with_torch_held({"--no-cache-dir", package}, environment));
    return {.summary = fmt::format(
                "install the {} that was built for this torch; if there is none, build it with --no-build-isolation",
                package),
            .steps = steps};
}

Fix pin_fix(const Requirement& requirement, const Environment& environment) {
    auto step = package_step(requirement.name, environment);
    const auto exact = requirement.specifier.exact_version();
    (exact ? step.to : step.range) = exact ? exact->str() : requirement.specifier.str();
    step.command = make_command(Tool::installer_add, {requirement.str()});
    return {.summary = "install " + requirement.str(), .steps = {step}};
}

Fix restore_fix(const std::string& package, const Environment& environment) {
    auto step = package_step(package, environment);
    const auto present = environment.installed_version(package);
    step.to = present ? present->public_version().str() : "";
    step.command = make_command(Tool::installer_add, {"--force-reinstall", "--no-deps", "--no-cache-dir",
                                                      package + (present ? "==" + step.to : "")});
    return {.summary = "install it again", .steps = {step}};
}

Fix restore_torch(const Environment& environment, const Catalog& catalog) {
    const auto& torch = *environment.torch;
    Step step{
        .action = Step::Action::replace, .package = "torch", .from = torch.version.str(), .to = torch.version.str()};
    if (torch.from_conda) {
        step.command =
            make_command(Tool::conda_add, {"--force-reinstall", "pytorch=" + torch.version.base_version().str()});
        return {.summary = "let conda mend torch", .steps = {step}};
    }
    const auto same = same_torch(environment, catalog);
    if (!same) return {.summary = "install this torch again from where it came, since no index keeps a snapshot"};
    Strings arguments{same->requirement.str()};
    if (!same->torch_backend.empty()) append(arguments, {"--index-url", torch_index(same->torch_backend)});
    arguments.emplace_back("--force-reinstall");
    step.command = make_command(Tool::installer_add, arguments);
    return {.summary = "install torch again, with the libraries that it brings", .steps = {step}};
}

std::optional<Fix> conda_fix(const Requirement& requirement, const Environment& environment) {
    const auto& package = requirement.name;
    if (!environment.is_condas(package) || !environment.python || environment.python->kind != Python::Kind::conda) {
        return std::nullopt;
    }
    auto step = package_step(package, environment);
    Strings words{requirement.str()};
    // Left to itself, the solver may move torch.
    if (environment.torch && environment.torch->from_conda) {
        words.push_back("pytorch=" + environment.torch->version.base_version().str());
    }
    step.command = make_command(Tool::conda_add, words);
    return Fix{.summary = fmt::format("let conda choose the {} that goes with this torch", package), .steps = {step}};
}

}  // namespace fa_doctor::plan
