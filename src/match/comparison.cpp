#include "fa_doctor/match/comparison.hpp"

#include <fmt/core.h>

#include <array>

namespace fa_doctor::match {
namespace {

std::optional<bool> device_fits(const Compatibility& needs, const Torch& torch) {
    if (needs.other_device) {
        return !torch.cuda && needs.other_device->value == torch.other_device();
    }
    if (needs.cuda_majors && !torch.cuda) return true;
    if (needs.exact_cudas) return torch.cuda && has(needs.exact_cudas->value, *torch.cuda);
    if (needs.cuda_majors) return has(needs.cuda_majors->value, torch.cuda->major);
    if (needs.cuda_major) return torch.cuda && needs.cuda_major->value == torch.cuda->major;
    return std::nullopt;
}

void compare_with_torch(const Compatibility& needs, const Environment& environment, Fit& fit) {
    const auto& torch = *environment.torch;
    const auto series = torch.version.series();
    if (needs.torch) {
        fit.torch = needs.torch->value == series || is_prerelease_neighbour(needs.torch->value, torch) ||
                    (needs.stable_abi_since && series >= needs.stable_abi_since->value);
        fit.is_for_other_torch = fit.torch == false && needs.also_works_on && has(needs.also_works_on->value, series);
        if (fit.is_for_other_torch) fit.torch = true;
    }
    if (needs.torch_range) fit.torch = fit.torch != false && needs.torch_range->value.contains(torch.pinned_as());
    if (needs.ngc_release && (torch.build == Torch::Build::release || torch.build == Torch::Build::nightly))
        fit.torch = false;
    if (!torch.cuda.is_unknown()) fit.cuda = device_fits(needs, torch);
    if (needs.cxx11_abi && torch.cxx11_abi && !environment.is_windows()) {
        fit.abi = needs.cxx11_abi->value == torch.cxx11_abi;
    }
}

}  // namespace

bool is_prerelease_neighbour(Series built_for, const Torch& torch) {
    const auto named = torch.version.series();
    return torch.build != Torch::Build::release && built_for == Series{named.major, named.minor - 1};
}

catalog::BuildProfile profile_of(const Wheel& wheel, const Catalog& catalog) {
    auto profile = catalog.build_profiles.profile_of(wheel, catalog.torch);
    if (!wheel.requires_python.empty()) {
        const auto range = value_of(profile.needs.python_range).value_or(Specifier()) & wheel.requires_python;
        profile.needs.python_range = {.value = range, .origin = NeedOrigin::metadata};
    }
    if (const auto* spec = catalog.packages.find(wheel.name.package(), wheel.name.version)) {
        if (!spec->platforms.empty())
            profile.needs.platforms = {.value = spec->platforms, .origin = NeedOrigin::build_profile};
        profile.needs.oldest_gpu = need_from(NeedOrigin::build_profile, spec->oldest_gpu);
        if (spec->cpu_build_serves && value_of(profile.needs.other_device) == "cpu") profile.needs.other_device.reset();
    }
    return profile;
}

Compatibility compatibility_of(const BinaryNeeds& needs) {
    constexpr auto binary = NeedOrigin::binary;
    return {.cpu = need_from(binary, needs.cpu.empty() ? std::nullopt : std::optional(needs.cpu)),
            .cuda_major = need_from(binary, needs.cuda_major),
            .cxx11_abi = need_from(binary, needs.cxx11_abi),
            .glibc = need_from(binary, needs.glibc ? std::optional(needs.glibc->series()) : std::nullopt),
            .gpu_code = need_from(binary, needs.gpu_code)};
}

Compatibility compatibility_of(const std::string& name, const Package& package, const Catalog& catalog) {
    const auto& label = package.build_label;
    const auto wheel =
        WheelName::parse_partial(text::replace_all(name, "-", "_") + "-" + package.version.public_version().str() +
                                 (label.empty() ? "" : "+" + label));
    if (!wheel) return {};
    return profile_of({.name = *wheel, .release = catalog.publishers.make_release("")}, catalog).needs;
}

Fit compare(const Compatibility& needs, const Environment& environment) {
    Fit fit;
    if (needs.cpu) fit.cpu = needs.cpu->value == tags::cpu_of(environment.platform);
    if (environment.torch) compare_with_torch(needs, environment, fit);
    if (needs.glibc && environment.glibc) fit.glibc = needs.glibc->value <= *environment.glibc;
    if (environment.musl && (needs.glibc || needs.glibc_at_most)) fit.glibc = false;
    // Beside a torch without CUDA, the GPUs are not used.
    const bool uses_gpus = !environment.has_torch_without_cuda() || needs.cuda_major;
    for (const auto gpu : uses_gpus ? environment.capabilities() : std::vector<Series>()) {
        const bool served =
            needs.gpu_code ? any_runs_on(needs.gpu_code->value, gpu) : gpu >= value_of(needs.oldest_gpu);
        if (!served) fit.unserved_gpu = gpu;
        if (!served || needs.gpu_code) fit.gpu = served && fit.gpu != false;
    }
    return fit;
}

Fit compare(const WheelName& name, const Compatibility& needs, const Environment& environment) {
    auto fit = compare(needs, environment);
    if (!name.platform_tag.empty()) {
        fit.platform = tags::platform_fits(name.platform_tag, environment.platform, environment.musl);
    }
    if (needs.platforms && !text::glob_matches(needs.platforms->value, environment.platform)) fit.platform = false;
    if (environment.python && !name.python_tag.empty()) {
        const auto python = environment.python->abi();
        const auto usual_abi =
            name.python_tag.starts_with("py") ? "none" : name.python_tag + (python.free_threaded ? "t" : "");
        fit.python = tags::python_fits(name.python_tag, name.abi_tag.empty() ? usual_abi : name.abi_tag, python);
        if (needs.python_range && !needs.python_range->value.contains(environment.python->version.base_version()))
            fit.python = false;
    }
    return fit;
}

std::string describe_device(const catalog::BuildProfile& profile) {
    const auto& needs = profile.needs;
    if (needs.other_device) return needs.other_device->value == "cpu" ? "the CPU" : needs.other_device->value;
    if (profile.cuda) return profile.cuda->str();
    Strings cudas;
    for (const auto cuda : value_of(needs.exact_cudas).value_or(std::vector<Series>())) cudas.push_back(cuda.str());
    if (cudas.empty() && needs.cuda_majors) {
        for (const int major : needs.cuda_majors->value) cudas.push_back(std::to_string(major));
    }
    return needs.cuda_major ? std::to_string(needs.cuda_major->value) : text::join(cudas, " or ");
}

std::string describe_abi(const BuildLabel& label, const Need<bool>& abi) {
    const bool mislabelled = label.cxx11_abi && abi.origin != NeedOrigin::name;
    return fmt::format("{} C++ ABI{}", abi_name(abi.value), mislabelled ? ", whatever its name says" : "");
}

const char* to_string(FieldComparison::Field field) {
    constexpr std::array names{"python", "platform", "torch", "cuda", "abi", "glibc", "gpu"};
    return names.at(static_cast<size_t>(field));
}

std::vector<FieldComparison> compare_fields(const Wheel& wheel, const Environment& environment,
                                            const Catalog& catalog) {
    using Field = FieldComparison::Field;
    const auto& name = wheel.name;
    const auto& torch = environment.torch;
    const auto profile = profile_of(wheel, catalog);
    const auto& needs = profile.needs;
    const auto fit = compare(name, needs, environment);
    Strings capabilities;
    for (const auto gpu : environment.capabilities()) capabilities.push_back(gpu.str());
    const bool has_own_abi_tag = !name.abi_tag.empty() && name.abi_tag != name.python_tag;
    const auto built_for = needs.torch         ? needs.torch->value.str()
                           : needs.ngc_release ? "NGC " + needs.ngc_release->value
                           : needs.torch_range ? needs.torch_range->value.str()
                                               : "";
    const auto torchs_cuda = !torch || torch->cuda.is_unknown() ? "" : torch->cuda ? torch->cuda->str() : "none";
    return {
        {.field = Field::python,
         .wheel = name.python_tag + (has_own_abi_tag ? "-" + name.abi_tag : ""),
         .here = environment.python ? environment.python->abi().tag() : "",
         .fits = fit.python},
        {.field = Field::platform, .wheel = name.platform_tag, .here = environment.platform, .fits = fit.platform},
        {.field = Field::torch,
         .wheel = built_for + (needs.torch && needs.stable_abi_since ? " or later" : ""),
         .here = torch ? torch->version.str() : "",
         .fits = fit.torch},
        {.field = Field::cuda, .wheel = describe_device(profile), .here = torchs_cuda, .fits = fit.cuda},
        {.field = Field::abi,
         .wheel = needs.cxx11_abi ? describe_abi(name.label, *needs.cxx11_abi) : "",
         .here = torch && torch->cxx11_abi ? abi_name(*torch->cxx11_abi) : "",
         .fits = fit.abi},
        {.field = Field::glibc,
         .wheel = needs.glibc ? needs.glibc->value.str() : "",
         .here = environment.glibc ? environment.glibc->str() : "",
         .fits = fit.glibc},
        {.field = Field::gpu,
         .wheel = needs.gpu_code     ? fa_doctor::to_string(needs.gpu_code->value)
                  : fit.gpu == false ? needs.oldest_gpu->value.str() + " or newer"
                                     : "",
         .here = text::join(capabilities, " "),
         .fits = fit.gpu},
    };
}

}  // namespace fa_doctor::match
