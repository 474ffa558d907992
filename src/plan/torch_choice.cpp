#include "fa_doctor/plan/torch_choice.hpp"

#include <fmt/core.h>

namespace fa_doctor::plan {
namespace {

/// 0.22.1 less one patch is 0.22.0. torchvision makes each patch release together with torch, and so did torchaudio
/// while it had torch's number.
std::string patches_before(const std::string& version, uint64_t count) {
    const auto parsed = Version::parse(version);
    if (!parsed || count == 0 || parsed->part(2) < count) return version;
    return fmt::format("{}.{}", parsed->series().str(), parsed->part(2) - count);
}

}  // namespace

Version TorchBuild::version() const {
    return patches_back == 0 ? release->newest : Version(patches_before(release->newest.str(), patches_back));
}

std::string TorchBuild::label() const { return cuda_label(cuda); }

bool TorchBuild::is_on_pypi(const std::string& platform) const {
    return release != nullptr && cuda == release->pypi_cuda && platform == "linux_x86_64";
}

std::string companion_version(const std::string& package, const TorchBuild& build, const Catalog& catalog) {
    if (package == "torchvision") return patches_before(build.release->torchvision, build.patches_back);
    if (package != "torchaudio") return "";
    const auto audio = catalog.torch.torchaudio_for(*build.release, build.cuda);
    return Series::parse(audio) == build.version().series() ? patches_before(audio, build.patches_back) : audio;
}

std::string labelled_for(const std::string& version, const std::string& folder, const Environment& environment) {
    return folder.empty() || environment.platform == "linux_aarch64" ? version : version + "+" + folder;
}

std::string backend_of(const Version& version) {
    return (version.is_development() ? "nightly/" : "") + std::string(version.local());
}

std::string torch_index(const std::string& folder) { return "https://download.pytorch.org/whl/" + folder; }

std::string folder_of_torch(const Environment& environment, const Catalog& catalog) {
    const auto& torch = *environment.torch;
    const bool is_pypis =
        torch.cuda &&
        TorchBuild{.release = catalog.torch.find_release(torch.version.series()), .cuda = *torch.cuda}.is_on_pypi(
            environment.platform);
    return is_pypis ? "" : std::string(torch.version.local());
}

Environment with_torch(Environment environment, Torch torch) {
    std::erase_if(environment.dependencies, [&](const Dependency& dependency) {
        return environment.is_torch_or_its_dependency(dependency.required_by);
    });
    std::erase_if(environment.damage,
                  [&](const Damage& damage) { return environment.is_torch_or_its_dependency(damage.package); });
    if (environment.installed) (*environment.installed)["torch"] = torch.version.str();
    environment.packages.erase("torch");
    environment.torch = std::move(torch);
    return environment;
}

std::optional<RequestItem> same_torch(const Environment& environment, const Catalog& catalog) {
    const auto& torch = *environment.torch;
    if (torch.build != Torch::Build::release) return std::nullopt;
    const auto folder = folder_of_torch(environment, catalog);
    const auto version = folder.empty() ? torch.version.public_version() : torch.version;
    return RequestItem{.requirement = {.name = "torch", .specifier = Specifier("==" + version.str())},
                       .torch_backend = folder};
}

}  // namespace fa_doctor::plan
