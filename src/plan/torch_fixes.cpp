#include <fmt/core.h>

#include "fa_doctor/plan/torch_choice.hpp"

namespace fa_doctor::plan {
namespace {

using Tool = Command::Tool;

Strings index_arguments(const std::string& label) { return {"--index-url", torch_index(label)}; }

std::vector<std::pair<std::string, std::string>> companions_of(const TorchBuild& build, const Environment& environment,
                                                               const Knowledge& knowledge) {
    std::vector<std::pair<std::string, std::string>> companions{
        {"torchvision", companion_version("torchvision", build, knowledge)}};
    // Left alone, an installed torchaudio would stop loading. A log does not tell whether there is one.
    if (environment.installed_version("torchaudio") || (!environment.installed && !environment.is_stated("python"))) {
        companions.emplace_back("torchaudio", companion_version("torchaudio", build, knowledge));
    }
    std::erase_if(companions, [](const auto& companion) { return companion.second.empty(); });
    return companions;
}

/// A step for torch and one for each companion, all done by the first one's command.
Steps torch_steps(const TorchBuild& build, const Environment& environment, const Knowledge& knowledge) {
    Steps steps{{.action = environment.torch ? Step::Action::replace : Step::Action::install,
                 .package = "torch",
                 .from = environment.torch ? environment.torch->version.str() : "",
                 .to = build.version().str() + "+" + build.label(),
                 .command = make_command(Tool::installer_add, torch_arguments(build, environment, knowledge))}};
    for (const auto& [name, version] : companions_of(build, environment, knowledge)) {
        const auto present = environment.installed_version(name);
        steps.push_back({.action = present ? Step::Action::replace : Step::Action::install,
                         .package = name,
                         .from = present ? present->str() : "",
                         .to = version,
                         .why = "it goes with torch " + build.version().str()});
    }
    return steps;
}

}  // namespace

Strings torch_arguments(const TorchBuild& build, const Environment& environment, const Knowledge& knowledge) {
    const auto version = build.version();
    // Without the local label, an installed CPU or other-CUDA build of the same version would count as a match.
    const bool may_be_same_version =
        environment.torch ? environment.torch->version.base_version() == version : environment.torch.is_unknown();
    const bool from_pypi = build.is_on_pypi(environment.platform) && !may_be_same_version;
    const auto label = from_pypi ? "" : "+" + build.label();
    Strings arguments{"torch==" + version.str() + label};
    for (const auto& [name, companion] : companions_of(build, environment, knowledge)) {
        arguments.push_back(name + "==" + companion + (environment.platform == "linux_aarch64" ? "" : label));
    }
    if (!from_pypi) append(arguments, index_arguments(build.label()));
    return arguments;
}

Fix torch_change_fix(const TorchBuild& build, const Environment& environment, const Knowledge& knowledge) {
    const auto& present = environment.torch;
    const auto* verb = !present              ? "install"
                       : present->from_conda ? "remove conda's pytorch, then install"
                                             : "change to";
    return {.summary = fmt::format("{} torch {} with CUDA {}", verb, build.version().str(), build.cuda.str()),
            .steps = torch_steps(build, environment, knowledge)};
}

std::string change_of_version(const TorchBuild& build, const Environment& environment) {
    const auto version = build.version().str();
    const auto& present = environment.torch;
    if (present.is_unknown()) return fmt::format("this puts torch {} in the place of the installed one", version);
    if (present && present->from_conda) {
        return fmt::format("this puts pip's torch {} in the place of conda's pytorch, so remove that first", version);
    }
    if (!present || present->version.base_version() == build.version()) return "";
    return fmt::format("this changes torch from {} to {}", present->version.public_version().str(), version);
}

Fix restore_torch(const Environment& environment, const Knowledge& knowledge) {
    const auto& torch = *environment.torch;
    const auto version = torch.version.public_version().str();
    Step step{
        .action = Step::Action::replace, .package = "torch", .from = torch.version.str(), .to = torch.version.str()};
    if (torch.from_conda) {
        step.command =
            make_command(Tool::conda_add, {"--force-reinstall", "pytorch=" + torch.version.base_version().str()});
        return {.summary = "let conda mend torch", .steps = {step}};
    }
    if (torch.build != Torch::Build::release) {
        return {.summary = "install this torch again from where it came, since no index keeps a snapshot"};
    }
    const auto folder = folder_of_torch(environment, knowledge);
    Strings arguments{"torch==" + (folder.empty() ? version : torch.version.str())};
    if (!folder.empty()) append(arguments, index_arguments(folder));
    arguments.emplace_back("--force-reinstall");
    step.command = make_command(Tool::installer_add, arguments);
    return {.summary = "install torch again, with the libraries that it brings", .steps = {step}};
}

}  // namespace fa_doctor::plan
