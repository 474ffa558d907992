#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/selection.hpp"

namespace fa_doctor::plan {
namespace {

bool runs_on(const TorchBuild& build, const Environment& environment, const Catalog& catalog) {
    const auto series = build.version().series();
    if (environment.python && !build.release->supports(environment.python->abi())) return false;
    if (environment.driver && !catalog.nvidia.driver_runs(*environment.driver, build.cuda)) return false;
    // The builds with the new C++ ABI are manylinux_2_28.
    if (environment.musl || (environment.glibc && *environment.glibc < Series{2, 28} &&
                             catalog.torch.cxx11_abi(series, build.cuda, environment.platform) == true)) {
        return false;
    }
    // A learnt release has no list of GPUs, so it is taken to serve all that its CUDA supports.
    const auto code = catalog.torch.gpu_code(series, build.cuda, environment.platform);
    if (!code && !catalog.torch.is_built_for(series, build.cuda, environment.platform)) return false;
    const auto* toolkit = catalog.nvidia.find_cuda_release(build.cuda);
    const auto oldest = (toolkit != nullptr ? *toolkit : catalog.nvidia.cuda_releases().back()).oldest_gpu;
    return std::ranges::all_of(environment.capabilities(),
                               [&](Series gpu) { return code ? any_runs_on(*code, gpu) : gpu >= oldest; });
}

/// Which torch is preferred; less is better. The release nearest to the installed one comes first, and the newer of two
/// that are as near; with none installed, the newest. Within a release, the CUDA nearest to the installed torch's comes
/// first, or to PyPI's where there is none.
auto distance_from_installed(const TorchBuild& build, const Environment& environment, const Catalog& catalog) {
    const auto release = build.release->newest.series();
    const auto present =
        environment.torch ? environment.torch->version.series() : catalog.torch.releases().back().newest.series();
    const auto pypi_cuda = build.release->pypi_cuda.value_or(build.cuda);
    auto cuda = pypi_cuda;
    if (environment.has_cuda_torch()) {
        const TorchBuild installed{.release = catalog.torch.find_release(present), .cuda = *environment.torch->cuda};
        // A user of PyPI's build may have no access to PyTorch's index, so PyPI's CUDA of the same major is nearest.
        if (!installed.is_on_pypi(environment.platform) || installed.cuda.major != pypi_cuda.major)
            cuda = installed.cuda;
    }
    return std::tuple(match::releases_between(release, present), release < present,
                      match::releases_between(build.cuda, cuda));
}

std::vector<TorchBuild> nearest_first(std::vector<TorchBuild> builds, const Environment& environment,
                                      const Catalog& catalog) {
    std::ranges::stable_sort(
        builds, {}, [&](const TorchBuild& build) { return distance_from_installed(build, environment, catalog); });
    return builds;
}

std::vector<TorchBuild> cpu_torches(const Environment& environment, const Catalog& catalog) {
    std::vector<TorchBuild> builds;
    for (const auto& release : catalog.torch.releases()) {
        if (release.supports(environment.python->abi())) builds.push_back({.release = &release});
    }
    return nearest_first(std::move(builds), environment, catalog);
}

/// A torch that is named by its file, or by a version or a label that the table does not have.
std::optional<Version> torch_outside_table(const RequestItem& item, const Catalog& catalog) {
    if (item.wheel) return item.wheel->name.version;
    auto exact = item.requirement.specifier.exact_version();
    if (!exact) return std::nullopt;
    const auto* release = catalog.torch.find_release(exact->series());
    const bool is_listed = release != nullptr && !exact->is_prerelease() &&
                           exact->public_version() <= release->newest &&
                           (exact->local().empty() || BuildLabel::parse(exact->local()).cuda_minor);
    return is_listed ? std::nullopt : exact;
}

SelectedTorch candidate_for(RequestItem item, const Version& version, std::optional<TorchBuild> build,
                            const Environment& environment, const Catalog& catalog) {
    item.requirement.name = "torch";
    item.requirement.specifier = Specifier("==" + version.str());
    item.reinstall = Reinstall::always;
    item.is_optional = false;
    if (!item.wheel) item.torch_backend = backend_of(version);
    auto torch = catalog.torch.derive(version, build ? std::optional(build->cuda) : std::nullopt, environment.platform);
    return {.item = std::move(item), .torch = std::move(torch), .build = build};
}

/// Every patch release of the official builds that run here, as far as `range` has it.
std::vector<SelectedTorch> official_torches(const RequestItem& item, const Specifier& range, const std::string& folder,
                                            const std::vector<Environment>& nodes, const Catalog& catalog) {
    const auto& environment = nodes.front();
    const bool is_cpu = folder == "cpu";
    const bool names_label = !item.requirement.specifier.exact_version().value_or(Version()).local().empty();
    const auto builds = is_cpu ? cpu_torches(environment, catalog) : runnable_torches(nodes, catalog);
    std::vector<SelectedTorch> candidates;
    candidates.reserve(3 * builds.size());  // few releases have more than two patches
    for (auto build : builds) {
        const bool is_plain = build.is_on_pypi(environment.platform) && !names_label && folder != build.label();
        const auto label = is_cpu ? "+cpu" : is_plain ? "" : "+" + build.label();
        for (; build.patches_back <= build.release->newest.part(2); ++build.patches_back) {
            const Version version(build.version().str() + label);
            if (!range.contains(version)) continue;
            candidates.push_back(
                candidate_for(item, version, is_cpu ? std::nullopt : std::optional(build), environment, catalog));
        }
    }
    return candidates;
}

/// PyPI's torch for Windows has no CUDA. It comes first on a machine without a driver, and else last, for a first torch
/// where PyTorch's index is out of reach.
void add_pypis_for_windows(std::vector<SelectedTorch>& candidates, const RequestItem& item, const Specifier& range,
                           const std::vector<Environment>& nodes, const Catalog& catalog) {
    const auto& environment = nodes.front();
    const bool has_no_gpu = environment.driver.is_absent() && !environment.has_gpu() && !environment.has_cuda_torch();
    if (!has_no_gpu && !environment.torch.is_absent()) return;
    auto plain = official_torches(item, range, "cpu", nodes, catalog);
    for (auto& each : plain) {
        each = candidate_for(item, each.torch.version.public_version(), std::nullopt, environment, catalog);
        each.torch.cuda = Fact<Series>::absent();
    }
    candidates.insert(has_no_gpu ? candidates.begin() : candidates.end(), plain.begin(), plain.end());
}

}  // namespace

std::vector<TorchBuild> runnable_torches(const std::vector<Environment>& nodes, const Catalog& catalog) {
    std::vector<TorchBuild> builds;
    for (const auto& release : catalog.torch.releases()) {
        for (const auto cuda : release.cudas) {
            const TorchBuild build{.release = &release, .cuda = cuda};
            if (std::ranges::all_of(nodes, [&](const Environment& node) { return runs_on(build, node, catalog); }))
                builds.push_back(build);
        }
    }
    return nearest_first(std::move(builds), nodes.front(), catalog);
}

bool is_met_by_present_torch(const RequestItem& item, const Environment& environment) {
    if (!environment.torch) return false;
    const auto& torch = *environment.torch;
    const auto range = item.wheel ? Specifier("==" + item.wheel->name.version.str()) : item.requirement.specifier;
    return range.contains(torch.version) || range.contains(torch.pinned_as());
}

std::vector<SelectedTorch> torch_candidates(const Request& request, const std::vector<Environment>& nodes,
                                            const Catalog& catalog) {
    const auto& environment = nodes.front();
    if (environment.is_condas("torch")) return {};
    const auto* asked = request.find("torch");
    // A ROCm torch means an AMD GPU, where a CUDA build is of no use.
    if (environment.torch && !environment.torch->rocm.empty() && asked == nullptr && !request.other_torch) return {};
    auto item = asked != nullptr && (asked->is_direct || asked->reinstall != Reinstall::always)
                    ? *asked
                    : request.other_torch.value_or(RequestItem());
    const auto dependencies = dependencies_on("torch", request.constraints);
    for (const auto& dependency : dependencies) {
        // A constraint can name the build too.
        const auto exact = dependency.range.exact_version();
        if (exact && !exact->local().empty() && item.requirement.specifier.contains(*exact))
            item.requirement.specifier = dependency.range;
    }
    // PyPI's build of an old release is for one CUDA only, so one of the preferred CUDA comes before it.
    const auto builds_of = [&](const Version& version) {
        std::vector builds{candidate_for(item, version, std::nullopt, environment, catalog)};
        if (request.preferred_cuda && !item.wheel && version.local().empty() && version < Version("2"))
            builds.insert(builds.begin(),
                          candidate_for(item, Version(version.str() + "+" + cuda_label(*request.preferred_cuda)),
                                        std::nullopt, environment, catalog));
        return builds;
    };
    if (const auto version = torch_outside_table(item, catalog)) return builds_of(*version);

    const auto range = item.requirement.specifier & common_range(dependencies);
    auto candidates = official_torches(item, range, request.torch_backend, nodes, catalog);
    if (environment.is_windows() && request.torch_backend.empty() && !(request.other_torch && environment.torch))
        add_pypis_for_windows(candidates, item, range, nodes, catalog);
    const bool is_before_table =
        !range.overlaps(Specifier(">=" + catalog.torch.releases().front().newest.series().str()));
    for (const auto& version :
         is_before_table&& request.older_torches ? request.older_torches() : std::vector<Version>()) {
        const auto builds = range.contains(version) ? builds_of(version) : std::vector<SelectedTorch>();
        candidates.insert(candidates.begin(), builds.begin(), builds.end());
    }
    std::erase_if(candidates, [&](const SelectedTorch& candidate) {
        const auto& version = candidate.torch.version;
        const bool is_installed = std::ranges::all_of(nodes, [&](const Environment& node) {
            return node.has_cuda_torch() && candidate.build && *node.torch->cuda == candidate.build->cuda &&
                   node.torch->version.public_version() == version.public_version();
        });
        return is_installed || (request.torches_at_hand && !has(*request.torches_at_hand, version));
    });
    if (const auto& wanted = request.preferred_torch) {
        // Where that release cannot run here, the nearest later one is next.
        std::ranges::stable_sort(candidates, {}, [&](const SelectedTorch& each) {
            const auto series = each.torch.version.series();
            return std::tuple(series < wanted->series(), match::releases_between(series, wanted->series()));
        });
    }
    if (request.preferred_cuda) {
        std::ranges::stable_partition(candidates, [&](const SelectedTorch& each) {
            return each.build && each.build->cuda == request.preferred_cuda;
        });
    }
    if (!request.torch_backend.empty()) {
        std::ranges::stable_partition(
            candidates, [&](const SelectedTorch& each) { return each.torch.version.local() == request.torch_backend; });
    }
    return candidates;
}

}  // namespace fa_doctor::plan
