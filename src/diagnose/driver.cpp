#include <fmt/core.h>

#include "fa_doctor/diagnose/diagnose.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding version_mismatch(const ProbeProblem& problem) {
    return {.code = Code::driver_mismatch,
            .summary = "the NVIDIA driver's libraries and its kernel module differ in version",
            .evidence = {problem.detail},
            .advice =
                "reboot, since an upgraded driver loads only then; in a container, remove any driver libraries that "
                "the image brings"};
}

Finding unusable_gpu(const GpuFault& fault, const Environment& environment) {
    using Kind = GpuFault::Kind;
    Finding finding{.code = Code::driver_unusable,
                    .summary = "the driver knows of a GPU that CUDA cannot use",
                    .evidence = {fault.detail}};
    const bool others_work = environment.has_gpu();
    const bool others_are_chosen = others_work && environment.host && environment.host->cuda_visible_devices;
    switch (fault.kind) {
        case Kind::no_libcuda:
            finding.advice =
                "in a container, start it with NVIDIA_DRIVER_CAPABILITIES=compute,utility; on a host, install the "
                "driver's compute libraries";
            break;
        case Kind::lost:
            finding.advice = "have the administrator reset the card or reboot the machine; dmesg shows its Xid error";
            if (others_are_chosen) finding.severity = Severity::warning;
            break;
        case Kind::no_permission:
            finding.advice = "ask the scheduler for the GPU, or get access to /dev/nvidia*";
            if (others_work) finding.severity = Severity::note;  // a job is often given only some of a node's cards
            break;
        case Kind::no_nvml:
            finding.advice =
                "install the driver again; in a container, remove any driver libraries that the image brings";
            finding.severity = Severity::warning;  // CUDA itself may not need what NVML lacks
            break;
        case Kind::other:
            finding.advice = "see what nvidia-smi and dmesg say of the card";
            if (others_work) finding.severity = Severity::warning;
    }
    // With --gpu, the question is about other cards than this machine's.
    if (environment.is_stated("gpus")) finding.severity = std::min(finding.severity, Severity::warning);
    return finding;
}

/// cuda-compat only brings a newer libcuda to an older kernel module, and only for data-centre cards.
std::optional<Finding> misplaced_compatibility(const Environment& environment) {
    const auto& driver = *environment.driver;
    if (!driver.forward_version || *driver.forward_version == driver.version || !environment.has_gpu()) {
        return std::nullopt;
    }
    const bool is_older = driver.forward_version->part(0) < driver.version.part(0);
    const bool on_geforce = text::contains(environment.gpus->front().name, "GeForce");
    if (!is_older && !on_geforce) return std::nullopt;
    return Finding{
        .code = Code::driver_mismatch,
        .summary = is_older ? "the libcuda of cuda-compat loads, and is older than the driver"
                            : "the libcuda of cuda-compat loads, and does not serve GeForce cards",
        .evidence = {fmt::format("{} is version {}, and the driver {}", driver.forward_compatibility,
                                 driver.forward_version->str(), driver.version.str())},
        .advice = "take its folder off LD_LIBRARY_PATH and out of /etc/ld.so.conf.d, so that the driver's own loads"};
}

Finding too_old(const Driver& driver, const Torch& torch, const Catalog& catalog) {
    Finding finding{.code = Code::driver_too_old,
                    .package = "torch",
                    .summary = fmt::format("driver {} cannot run CUDA {}, which torch {} uses", driver.version.str(),
                                           torch.cuda->str(), torch.version.str()),
                    .advice = "install a torch that this driver runs (no root needed), or upgrade the driver",
                    .remedies = {remedy::ChangeTorch{}}};
    if (const auto floor = catalog.nvidia.driver_floor(*torch.cuda)) {
        finding.evidence.push_back(fmt::format("CUDA {} needs driver {} or newer", torch.cuda->major, floor->str()));
    }
    if (driver.forward_version) {
        finding.evidence.push_back(fmt::format("cuda-compat raises it only to {}", driver.forward_version->str()));
    }
    return finding;
}

}  // namespace

Findings check_driver(const Environment& environment, const Catalog& catalog) {
    Findings findings;
    for (const auto& problem : environment.problems) {
        if (problem.subject == driver_mismatch) findings.push_back(version_mismatch(problem));
    }
    std::map<GpuFault::Kind, size_t> place_of_kind;
    for (const auto& fault : environment.gpu_faults) {
        const auto [place, is_new] = place_of_kind.emplace(fault.kind, findings.size());
        if (is_new) findings.push_back(unusable_gpu(fault, environment));
        if (!is_new) findings[place->second].evidence.push_back(fault.detail);
    }
    if (!environment.driver) return findings;
    if (auto misplaced = misplaced_compatibility(environment)) {
        findings.push_back(std::move(*misplaced));
    } else if (environment.has_cuda_torch() &&
               !catalog.nvidia.driver_runs(*environment.driver, *environment.torch->cuda)) {
        findings.push_back(too_old(*environment.driver, *environment.torch, catalog));
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
