#include "fa_doctor/match/doubts.hpp"

#include <fmt/core.h>

#include <utility>

#include "fa_doctor/match/dependencies.hpp"

namespace fa_doctor::match {
namespace {

constexpr Series orin{8, 7};

/// For a wheel whose name has no torch in it.
std::string unnamed_torch_doubt(const catalog::BuildProfile& profile) {
    const auto& needs = profile.needs;
    const auto& range = needs.torch_range;
    // An open range in the metadata is only what it was written for, not what its libraries were built against.
    if (profile.any_torch || (range && (range->value.pinned_series() || range->origin == NeedOrigin::build_profile)))
        return "";
    if (!needs.stable_abi_since) return "its name does not say which torch it is for";
    return range ? "" : "it uses torch's stable ABI, and does not say from which torch on";
}

std::string torch_doubt(const Candidate& candidate, const Torch& torch) {
    const auto& label = candidate.wheel.name.label;
    const auto& profile = candidate.profile;
    if (!label.ngc_release.empty()) {
        return text::contains(torch.version.local(), "nv" + label.ngc_release)
                   ? ""
                   : "built for the NGC container " + label.ngc_release;
    }
    if (!label.torch) return profile.needs.torch ? "" : unnamed_torch_doubt(profile);
    const auto built_for = label.torch->str();
    if (torch.build != Torch::Build::release) {
        return fmt::format("built for the release {}, and this torch is a snapshot", built_for);
    }
    if (candidate.is_for_other_torch) {
        return fmt::format("built for torch {}, and only reported to work on {}", built_for,
                           torch.version.series().str());
    }
    if (profile.nightly) return "built against a nightly of torch " + built_for;
    if (label.or_later_torch) return "";
    if (label.torch != torch.version.series())
        return fmt::format("built for torch {}, on torch's stable ABI", built_for);
    const bool is_other_patch = label.torch_patch && std::cmp_not_equal(*label.torch_patch, torch.version.part(2));
    return profile.exact_patch && is_other_patch
               ? fmt::format("built for torch {}.{} exactly", built_for, *label.torch_patch)
               : "";
}

std::string companion_doubt(const catalog::PackageSpec& spec, const Environment& environment, const Catalog& catalog) {
    if (spec.follows_triton != catalog::PackageSpec::FollowsTriton::no && !triton_of_torch(environment, catalog)) {
        return "which triton this torch needs is unknown";
    }
    const bool brings_it = !spec.undeclared_needs.empty();
    if (spec.same_version_as.empty() || brings_it || environment.installed_version(spec.same_version_as)) return "";
    return fmt::format("it is of use only beside the same version of {}, so install that first", spec.same_version_as);
}

void add_linux_doubts(Strings& doubts, const catalog::BuildProfile& profile, const Environment& environment) {
    const auto& needs = profile.needs;
    if (needs.cxx11_abi && !environment.torch->cxx11_abi) doubts.emplace_back("torch's C++ ABI is unknown");
    if (needs.torch && !needs.cxx11_abi && !profile.any_torch) doubts.emplace_back("its C++ ABI is unknown");
    if (needs.glibc_at_most && environment.glibc && *environment.glibc < needs.glibc_at_most->value) {
        doubts.push_back(fmt::format("it may need a glibc as new as {}", needs.glibc_at_most->value.str()));
    }
    const bool has_orin_code = needs.gpu_code && has(needs.gpu_code->value, GpuCode{.capability = orin});
    if (has(environment.capabilities(), orin) && !profile.any_torch && !has_orin_code) {
        doubts.emplace_back("it was not built for Jetson Orin");
    }
}

}  // namespace

Strings doubts_about(const Candidate& candidate, const Environment& environment, const Catalog& catalog) {
    const auto& profile = candidate.profile;
    const auto& needs = profile.needs;
    Strings doubts{candidate.known_failure, profile.last_resort, torch_doubt(candidate, *environment.torch),
                   profile.doubt};
    if (candidate.wheel.is_yanked) doubts.emplace_back("its publisher has yanked it");
    const auto* spec = catalog.packages.find(candidate.wheel.name.package());
    const bool may_be_for_cpu = spec != nullptr && spec->cpu_build_serves;
    const bool was_read = candidate.wheel.facts && candidate.wheel.facts->link != WheelFacts::Link::unknown;
    const bool tells_device = needs.cuda_major || needs.other_device || needs.cuda_majors;
    if ((needs.torch || needs.torch_range) && !tells_device && !profile.any_torch && !may_be_for_cpu &&
        (!was_read || needs.torch)) {
        doubts.emplace_back("its name does not say which CUDA it is for");
    }
    for (const auto& [gpu, doubt] : profile.gpu_doubts) {
        if (has(environment.capabilities(), gpu)) doubts.push_back(doubt);
    }
    if (spec != nullptr) doubts.push_back(companion_doubt(*spec, environment, catalog));
    const auto* publisher = catalog.publishers.find_by_name(candidate.wheel.release->known_as);
    if (publisher != nullptr && !publisher->has_open_recipe)
        doubts.emplace_back("its builder does not say which GPUs it has code for");
    if (!environment.is_windows()) add_linux_doubts(doubts, profile, environment);
    std::erase(doubts, "");
    return doubts;
}

}  // namespace fa_doctor::match
