#include "fa_doctor/plan/torch_choice.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace fa_doctor::plan {
namespace {

bool runs_on(const TorchBuild& build, const Environment& environment, const Knowledge& knowledge) {
    const auto series = build.version().series();
    if (environment.python && !build.release->supports(environment.python->abi())) return false;
    if (environment.driver && !knowledge.nvidia.driver_runs(*environment.driver, build.cuda)) return false;
    const bool is_manylinux_2_28 = knowledge.torch.cxx11_abi(series, build.cuda, environment.platform) == true;
    if (environment.musl || (is_manylinux_2_28 && environment.glibc && *environment.glibc < Series{2, 28})) {
        return false;
    }
    if (environment.platform == "linux_aarch64" && build.cuda < Series{12, 6}) return false;
    // A learnt release has no list of GPUs, so it is taken to serve all that its CUDA supports.
    const auto code = knowledge.torch.gpu_code(series, build.cuda, environment.platform);
    const auto* toolkit = knowledge.nvidia.find_cuda_release(build.cuda);
    const auto oldest = (toolkit != nullptr ? *toolkit : knowledge.nvidia.cuda_releases().back()).oldest_gpu;
    return std::ranges::all_of(environment.capabilities(),
                               [&](Series gpu) { return code ? any_runs_on(*code, gpu) : gpu >= oldest; });
}

/// torch, torchvision and, while it had torch's number, torchaudio made each patch release together.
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

std::string companion_version(const std::string& package, const TorchBuild& build, const Knowledge& knowledge) {
    if (package == "torchvision") return patches_before(build.release->torchvision, build.patches_back);
    if (package != "torchaudio") return "";
    const auto audio = knowledge.torch.torchaudio_for(*build.release, build.cuda);
    return Series::parse(audio) == build.version().series() ? patches_before(audio, build.patches_back) : audio;
}

std::string torch_index(const std::string& folder) { return "https://download.pytorch.org/whl/" + folder; }

std::string folder_of_torch(const Environment& environment, const Knowledge& knowledge) {
    const auto& torch = *environment.torch;
    const bool is_pypis =
        torch.cuda &&
        TorchBuild{.release = knowledge.torch.find_release(torch.version.series()), .cuda = *torch.cuda}.is_on_pypi(
            environment.platform);
    return is_pypis ? "" : std::string(torch.version.local());
}

std::vector<TorchBuild> runnable_torches(const std::vector<Environment>& nodes, const Knowledge& knowledge) {
    std::vector<TorchBuild> builds;
    for (const auto& release : knowledge.torch.releases()) {
        for (const auto cuda : release.cudas) {
            const TorchBuild build{.release = &release, .cuda = cuda};
            if (std::ranges::all_of(nodes, [&](const Environment& node) { return runs_on(build, node, knowledge); })) {
                builds.push_back(build);
            }
        }
    }
    const auto& environment = nodes.front();
    const auto present =
        environment.torch ? environment.torch->version.series() : knowledge.torch.releases().back().newest.series();
    // Whoever has PyPI's build may have no way to PyTorch's own index, so PyPI's CUDA of the same major is nearest.
    const bool uses_pypi =
        environment.has_cuda_torch() &&
        TorchBuild{.release = knowledge.torch.find_release(present), .cuda = *environment.torch->cuda}.is_on_pypi(
            environment.platform);
    const auto distance = [&](const TorchBuild& build) {
        const auto number = [](Series series) { return series.major * 100 + series.minor; };
        const int gap = number(build.version().series()) - number(present);
        const auto pypi_cuda = build.release->pypi_cuda.value_or(build.cuda);
        auto usual_cuda = environment.has_cuda_torch() ? *environment.torch->cuda : pypi_cuda;
        if (uses_pypi && usual_cuda.major == pypi_cuda.major) usual_cuda = pypi_cuda;
        return std::tuple(std::abs(gap), gap < 0, std::abs(number(build.cuda) - number(usual_cuda)));
    };
    std::ranges::stable_sort(builds, {}, distance);
    return builds;
}

std::optional<TorchBuild> torch_within(const remedy::ChangeTorch& wanted, const std::vector<Environment>& nodes,
                                       const Knowledge& knowledge) {
    auto builds = runnable_torches(nodes, knowledge);
    std::erase_if(builds, [&](const TorchBuild& build) { return !wanted.range.contains(build.version()); });
    // Every driver since 525 runs it, and it has code for the GPUs from Turing to Blackwell.
    constexpr Series most_common_cuda{12, 8};
    if (wanted.hardware_is_unknown && !nodes.front().has_cuda_torch())
        std::ranges::stable_partition(builds, [&](const TorchBuild& build) { return build.cuda == most_common_cuda; });
    return builds.empty() ? std::nullopt : std::optional(builds.front());
}

Environment with_torch(Environment environment, const TorchBuild& build, const Knowledge& knowledge) {
    auto torch = knowledge.torch.derive(build.version(), build.cuda, environment.platform);
    return with_torch(std::move(environment), std::move(torch));
}

Environment with_torch(Environment environment, Torch torch) {
    std::erase_if(environment.limits, [&](const Limit& limit) { return environment.is_of_torch(limit.set_by); });
    std::erase_if(environment.damage, [&](const Damage& damage) { return environment.is_of_torch(damage.package); });
    if (environment.installed) (*environment.installed)["torch"] = torch.version.str();
    environment.packages.erase("torch");
    environment.torch = std::move(torch);
    return environment;
}

std::optional<match::Verdict> best_wheel(const std::vector<Wheel>& wheels, const Environment& environment,
                                         const match::Query& query, const Knowledge& knowledge) {
    if (!match::can_match(environment, query.package(), knowledge)) return std::nullopt;
    std::vector<Wheel> near;
    std::ranges::copy_if(wheels, std::back_inserter(near),
                         [&](const Wheel& wheel) { return match::could_fit(outline_of(wheel.name), environment); });
    auto ranking = match::rank(near, {environment}, query, knowledge);
    return ranking.fitting.empty() ? std::nullopt : std::optional(std::move(ranking.fitting.front()));
}

std::optional<TorchChoice> nearest_torch_with_wheel(const std::vector<Environment>& nodes,
                                                    const std::vector<Wheel>& wheels, const match::Query& query,
                                                    const Knowledge& knowledge) {
    const auto& environment = nodes.front();
    // On so old a glibc every wheel is in doubt, and a doubtful one is better than none.
    const bool takes_doubtful = environment.glibc && *environment.glibc < Series{2, 24};
    const bool has_pins = std::ranges::any_of(
        wheels, [](const Wheel& wheel) { return wheel.facts && wheel.facts->torch.pinned_series(); });
    for (auto build : runnable_torches(nodes, knowledge)) {
        for (; build.patches_back <= (has_pins ? build.release->newest.part(2) : 0); ++build.patches_back) {
            const auto best = best_wheel(wheels, with_torch(environment, build, knowledge), query, knowledge);
            if (best && (best->doubts.empty() || takes_doubtful))
                return TorchChoice{.build = build, .wheel = best->wheel};
        }
    }
    return std::nullopt;
}

}  // namespace fa_doctor::plan
