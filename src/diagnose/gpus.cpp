#include <fmt/core.h>

#include "fa_doctor/diagnose/diagnose.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding no_gpu(const Environment& environment) {
    Finding finding{.code = Code::gpu_none,
                    .severity = Severity::warning,
                    .summary = "no GPU is visible, so GPU support is not checked",
                    .advice = "in an image build or on a login node, name the GPU, as in --gpu A100"};
    const auto host = environment.host.value_or(Host());
    if (host.hidden_gpus > 0) {
        finding.evidence.push_back(fmt::format("CUDA_VISIBLE_DEVICES='{}' hides all {}",
                                               host.cuda_visible_devices.value_or(""), host.hidden_gpus));
        finding.advice = "show them again";
        finding.remedies = {remedy::unset("CUDA_VISIBLE_DEVICES")};
    } else if (environment.driver.is_absent()) {
        finding.evidence.emplace_back(
            host.wsl ? "no NVIDIA driver was found; under WSL2 it is installed in Windows, never in Linux"
                     : "no NVIDIA driver was found");
    }
    const auto lacks_driver = [](const LibraryReport& library) {
        return library.required && library.failure && !library.is_broken();
    };
    for (const auto& [name, package] : environment.packages) {
        if (std::ranges::any_of(package.libraries, lacks_driver)) {
            finding.evidence.push_back(name + " imports only where the driver's libcuda.so.1 is");
        }
    }
    return finding;
}

Finding unsupported_gpu(const Environment& environment, const catalog::PackageSpec& spec) {
    const auto gpus = environment.capabilities();
    return {
        .code = Code::gpu_unsupported,
        .package = spec.name,
        .summary = fmt::format("{} is too old for {}", environment.gpu_name(gpus.front()), spec.name),
        .evidence = {fmt::format(
            "it needs {} (capability {}) or newer; on older GPUs it imports, then fails at the first call",
            spec.oldest_gpu_name, spec.oldest_gpu->str())},
        .advice = fmt::format("{}go without {}{}{}",
                              gpus.back() >= spec.oldest_gpu ? "hide the old GPU with CUDA_VISIBLE_DEVICES, or " : "",
                              spec.name, spec.without.empty() ? "" : ": ", spec.without)};
}

}  // namespace

bool has_unsupported_gpu(const Environment& environment, const catalog::PackageSpec& spec) {
    const auto gpus = environment.capabilities();
    return !gpus.empty() && gpus.front() < spec.oldest_gpu;
}

Findings check_gpus(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    Findings findings;
    const bool driver_is_at_fault =
        !environment.gpu_faults.empty() ||
        std::ranges::count(environment.problems, driver_mismatch, &ProbeProblem::subject) > 0;
    if (environment.gpus && environment.gpus->empty() && !driver_is_at_fault) findings.push_back(no_gpu(environment));
    for (const auto* general : scope.specs(catalog)) {
        const auto* spec = catalog.packages.find_installed(general->name, environment);
        if (has_unsupported_gpu(environment, *spec)) findings.push_back(unsupported_gpu(environment, *spec));
        for (const auto gpu : spec->gpu_limitation.empty() ? std::vector<Series>() : environment.capabilities()) {
            if (!spec->limited_gpus.contains(Version(gpu.str()))) continue;
            findings.push_back(
                {.code = Code::gpu_unsupported,
                 .severity = Severity::note,
                 .package = spec->name,
                 .summary = fmt::format("on {}, {} {}", environment.gpu_name(gpu), spec->name, spec->gpu_limitation)});
        }
    }
    if (!environment.has_cuda_torch() || !environment.torch->gpu_code) return findings;
    const auto& torch = *environment.torch;
    for (const auto gpu : environment.capabilities()) {
        if (any_runs_on(*torch.gpu_code, gpu)) continue;
        findings.push_back(
            {.code = Code::gpu_no_kernel,
             .package = "torch",
             .summary = fmt::format("torch {} has no code for {}", torch.version.str(), environment.gpu_name(gpu)),
             .evidence = {"it has " + to_string(*torch.gpu_code)},
             .advice = "install a torch that has code for this GPU",
             .remedies = {remedy::ChangeTorch{}}});
        break;
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
