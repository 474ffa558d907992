#include <fmt/core.h>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/toolchain.hpp"

namespace fa_doctor::diagnose {
namespace {

using Tool = Command::Tool;

constexpr const char* deepspeed_name = "deepspeed";

Strings to_be_compiled(Strings ops, const DeepSpeed& deepspeed) {
    std::erase_if(ops, [&](const std::string& op) { return has(deepspeed.prebuilt_ops, op); });
    return ops;
}

bool accepts(const DeepSpeed& deepspeed, Series nvcc, Series torch) {
    if (nvcc == torch) return true;
    const auto& listed = deepspeed.interchangeable_cudas;
    return nvcc.major == torch.major && (!listed || (has(*listed, nvcc) && has(*listed, torch)));
}

/// The ops that DeepSpeed refuses to build when nvcc and torch differ. They depend on its version.
Strings ops_stopped_by_mismatch(const Environment& environment, const DeepSpeed& deepspeed) {
    const auto version = environment.installed_version(deepspeed_name);
    if (version && *version < Version("0.9.2")) return {"cpu_adam", "fused_adam"};
    if (!version || !deepspeed.interchangeable_cudas || *version < Version("0.12.4")) return {"fused_adam"};
    return {"cpu_adam", "async_io"};
}

std::optional<Finding> check_cuda_rule(const Environment& environment, const DeepSpeed& deepspeed,
                                       Compilation compilation) {
    if (!environment.nvcc || !environment.has_cuda_torch() ||
        accepts(deepspeed, environment.nvcc->version, *environment.torch->cuda)) {
        return std::nullopt;
    }
    compilation.cuda_targets = to_be_compiled(ops_stopped_by_mismatch(environment, deepspeed), deepspeed);
    if (compilation.cuda_targets.empty()) return std::nullopt;
    auto finding = nvcc_mismatch(environment, compilation);
    if (deepspeed.skips_cuda_check) {
        finding.severity = Severity::warning;
        finding.blocks.clear();
        finding.evidence.emplace_back(
            "DS_SKIP_CUDA_CHECK=1 lets DeepSpeed go on: cpu_adam usually works, and its CUDA kernels may misbehave");
        return finding;
    }
    if (has(finding.blocks, "cpu_adam")) {
        finding.evidence.emplace_back("this surfaces as: 'DeepSpeedCPUAdam' object has no attribute 'ds_opt_adam'");
    }
    finding.evidence.emplace_back(
        "as a second choice, DS_SKIP_CUDA_CHECK=1 can get an op built, but only hides the mismatch");
    return finding;
}

std::optional<Finding> check_prebuilt(const Torch& torch, const DeepSpeed& deepspeed, Severity severity) {
    if (deepspeed.prebuilt_ops.empty()) return std::nullopt;
    std::string difference;
    if (torch.cuda && deepspeed.built_for_cuda && deepspeed.built_for_cuda != *torch.cuda) {
        difference = fmt::format("CUDA {}, and torch has {}", deepspeed.built_for_cuda->str(), torch.cuda->str());
    }
    if (deepspeed.built_for_torch && deepspeed.built_for_torch != torch.version.series()) {
        difference = fmt::format("torch {}, not {}", deepspeed.built_for_torch->str(), torch.version.series().str());
    }
    if (difference.empty()) return std::nullopt;
    return Finding{.code = Code::ds_prebuilt_mismatch,
                   .severity = severity,
                   .package = deepspeed_name,
                   .summary = "DeepSpeed's prebuilt ops were built for " + difference,
                   .evidence = {"DeepSpeed refuses to load them, and does not fall back to compiling"},
                   .advice = "install it again without prebuilt ops",
                   .remedies = {remedy::Restore{.package = deepspeed_name}},
                   .blocks = deepspeed.prebuilt_ops};
}

Finding missing_curand(const Environment& environment, Severity severity) {
    const auto folder = Word::under_variable("HOME", "/.local/lib/curand");
    const auto library =
        Word::printed_by({"find", environment.nvcc->home + "/", environment.python ? environment.python->prefix : ".",
                          "-name", "libcurand.so.10", "-print", "-quit"});
    const auto link = Word::under_variable("HOME", folder.text + "/libcurand.so");
    return {
        .code = Code::build_missing_dev,
        .severity = severity,
        .package = deepspeed_name,
        .summary = "the linker will not find -lcurand",
        .evidence = {"the toolkit has no libcurand.so, and pip's package has only libcurand.so.10"},
        .advice = "give the linker an unversioned name (LIBRARY_PATH counts here, not LD_LIBRARY_PATH)",
        .remedies = {remedy::Manual{{.words = {"mkdir", "-p", folder}}},
                     remedy::Manual{{.words = {"ln", "-sf", library, link}}}, remedy::prepend("LIBRARY_PATH", folder)},
        .blocks = {"cpu_adam"}};
}

Finding missing_libaio() {
    return {.code = Code::ds_libaio,
            .severity = Severity::note,
            .package = deepspeed_name,
            .summary = "libaio's development files are missing, which matters only for NVMe offload",
            .advice =
                "if you need it, install them; without root, take conda-forge's libaio and name its folders in CFLAGS "
                "and LDFLAGS",
            .remedies = {remedy::GetSystemPackage{.apt = "libaio-dev", .rpm = "libaio-devel", .pacman = "libaio"}},
            .blocks = {"async_io"}};
}

Finding stale_lock(const std::string& lock) {
    return {.code = Code::ds_stale_lock,
            .severity = Severity::warning,
            .package = deepspeed_name,
            .summary = "a build that was killed left a lock, and the next load will wait on it for ever",
            .evidence = {"no process on this machine is building there"},
            .advice = "remove it, unless another node is building",
            .remedies = {remedy::run(Tool::program, {"rm", lock})},
            .blocks = {std::string(text::file_name(text::parent_path(lock)))}};
}

}  // namespace

Findings check_deepspeed(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    const bool named = has(scope.named, deepspeed_name);
    if (!scope.includes(deepspeed_name) || (!environment.deepspeed && !named) || !environment.torch) return {};
    const auto deepspeed = environment.deepspeed.value_or(DeepSpeed{.has_libaio = true});
    const auto severity = named ? Severity::error : Severity::warning;

    // Releases that list interchangeable CUDAs also link their CPU ops to the toolkit, once a GPU is visible.
    const bool cuda = environment.has_cuda_torch();
    const bool cpu_ops_use_cuda =
        cuda && deepspeed.interchangeable_cudas && (!environment.gpus || environment.has_gpu());
    Compilation compilation{.package = deepspeed_name,
                            .severity = severity,
                            .cpp_targets = to_be_compiled({"cpu_adam", "async_io"}, deepspeed)};
    if (cuda) compilation.nvcc_targets = to_be_compiled({"fused_adam"}, deepspeed);
    if (cpu_ops_use_cuda) compilation.cuda_targets = compilation.cpp_targets;
    append(compilation.cpp_targets, compilation.nvcc_targets);
    append(compilation.cuda_targets, compilation.nvcc_targets);

    Findings findings;
    if (auto mismatch = check_cuda_rule(environment, deepspeed, compilation)) findings.push_back(std::move(*mismatch));
    append(findings, check_toolchain(environment, compilation, catalog));
    if (has(compilation.cuda_targets, "cpu_adam") && environment.nvcc && !environment.nvcc->has_curand) {
        findings.push_back(missing_curand(environment, severity));
    }
    if (auto stale = check_prebuilt(*environment.torch, deepspeed, severity)) findings.push_back(std::move(*stale));
    if (!deepspeed.has_libaio && has(compilation.cpp_targets, "async_io")) findings.push_back(missing_libaio());
    for (const auto& lock : deepspeed.stale_locks) findings.push_back(stale_lock(lock));
    return findings;
}

}  // namespace fa_doctor::diagnose
