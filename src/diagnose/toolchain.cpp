#include "fa_doctor/diagnose/toolchain.hpp"

#include <fmt/core.h>

namespace fa_doctor::diagnose {
namespace {

/// Fills in what every finding about this compilation shares.
Finding about(const Compilation& compilation, Finding finding) {
    finding.severity = compilation.severity;
    finding.package = compilation.package;
    return finding;
}

Findings check_toolkit(const Environment& environment, const Compilation& compilation, const Catalog& catalog) {
    if (compilation.cuda_targets.empty() || !environment.has_cuda_torch() || environment.nvcc.is_unknown()) return {};
    if (!environment.nvcc) {
        const auto toolchain = environment.toolchain.value_or(Toolchain());
        const auto where = toolchain.cuda_home.empty()
                               ? "CUDA_HOME is not set, nvcc is not on PATH, and there is no /usr/local/cuda"
                               : fmt::format("torch takes {} from {}, and no working bin/nvcc is there",
                                             toolchain.cuda_home, toolchain.cuda_home_source);
        return {about(compilation, {.code = Code::build_no_toolkit,
                                    .summary = "there is no CUDA toolkit to compile with",
                                    .evidence = {where},
                                    .remedies = {remedy::GetToolkit{}},
                                    .blocks = compilation.cuda_targets})};
    }
    const auto& nvcc = *environment.nvcc;
    const auto gpu = catalog.nvidia.gpu_beyond(nvcc.version, environment.capabilities());
    if (gpu && !compilation.nvcc_targets.empty()) {
        return {about(compilation, {.code = Code::build_nvcc_mismatch,
                                    .summary = fmt::format("nvcc {} cannot compile for {}", nvcc.version.str(),
                                                           environment.gpu_name(*gpu)),
                                    .remedies = {remedy::GetToolkit{}},
                                    .blocks = compilation.nvcc_targets})};
    }
    if (nvcc.has_headers) return {};
    return {about(compilation, {.code = Code::build_missing_dev,
                                .summary = "the CUDA toolkit has no headers",
                                .evidence = {"cuda_runtime.h is not under " + nvcc.home},
                                .remedies = {remedy::GetToolkit{}},
                                .blocks = compilation.cuda_targets})};
}

Findings check_compiler(const Environment& environment, const Compilation& compilation, const Catalog& catalog) {
    remedy::GetCompiler wanted;
    if (environment.torch) wanted.oldest = catalog.torch.oldest_gcc_for(environment.torch->version.series());
    if (environment.nvcc && environment.nvcc->newest_gcc && !compilation.nvcc_targets.empty()) {
        wanted.newest = *environment.nvcc->newest_gcc;
    }
    auto finding =
        about(compilation, {.code = Code::build_gcc, .remedies = {wanted}, .blocks = compilation.cpp_targets});
    const auto& compiler = environment.toolchain->compiler;
    finding.evidence = {compiler ? "the compiler is " + compiler->path : "neither $CXX nor c++ runs"};
    if (!compiler) {
        finding.summary = "there is no C++ compiler";
    } else if (!compiler->clang && compiler->version.major < wanted.oldest) {
        finding.summary = fmt::format("gcc {} is too old: torch {} needs {} or newer", compiler->version.str(),
                                      environment.torch->version.series().str(), wanted.oldest);
    } else if (!compiler->clang && environment.nvcc && compiler->version.major > wanted.newest) {
        finding.summary = fmt::format("gcc {} is too new: nvcc {} takes {} at most", compiler->version.str(),
                                      environment.nvcc->version.str(), wanted.newest);
        finding.blocks = compilation.nvcc_targets;
    } else {
        return {};
    }
    return {finding};
}

Finding missing_ninja(const Environment& environment, const Compilation& compilation) {
    const auto& elsewhere = environment.toolchain->ninja_off_path;
    if (!elsewhere.empty()) {
        return about(compilation, {.code = Code::build_ninja,
                                   .summary = "ninja is installed, but not on PATH",
                                   .evidence = {"it is at " + elsewhere},
                                   .advice = "put it on PATH",
                                   .remedies = {remedy::prepend("PATH", text::parent_path(elsewhere))},
                                   .blocks = compilation.cpp_targets});
    }
    Remedies remedies{remedy::AddPackages{.requirements = {"ninja"}}};
    if (environment.python && !environment.python->prefix.empty()) {
        remedies.emplace_back(remedy::prepend("PATH", environment.python->prefix + "/bin"));
    }
    return about(compilation, {.code = Code::build_ninja,
                               .summary = "ninja is not on PATH",
                               .advice = "install it, and put it on PATH",
                               .remedies = remedies,
                               .blocks = compilation.cpp_targets});
}

Finding missing_python_headers(const Python& interpreter, const Compilation& compilation) {
    const auto python = "python" + interpreter.version.series().str();
    return about(
        compilation,
        {.code = Code::build_missing_dev,
         .summary = "Python's headers are missing",
         .evidence = {"there is no Python.h for " + python},
         .advice = "install them; without root, use a Python from uv or conda, which bring their own",
         .remedies = {remedy::GetSystemPackage{.apt = python + "-dev", .rpm = python + "-devel", .pacman = "python"}},
         .blocks = compilation.cpp_targets});
}

}  // namespace

Findings check_toolchain(const Environment& environment, const Compilation& compilation, const Catalog& catalog) {
    auto findings = check_toolkit(environment, compilation, catalog);
    if (!environment.toolchain || compilation.cpp_targets.empty()) return findings;
    append(findings, check_compiler(environment, compilation, catalog));
    if (compilation.needs_ninja && environment.toolchain->ninja.empty()) {
        findings.push_back(missing_ninja(environment, compilation));
    }
    if (!environment.toolchain->has_python_headers && environment.python) {
        findings.push_back(missing_python_headers(*environment.python, compilation));
    }
    return findings;
}

Finding nvcc_mismatch(const Environment& environment, const Compilation& compilation) {
    const auto& nvcc = *environment.nvcc;
    Strings evidence;
    if (environment.toolchain && !nvcc.path.empty()) {
        evidence.push_back(fmt::format("torch takes {} from {}", nvcc.path, environment.toolchain->cuda_home_source));
    }
    return about(compilation, {.code = Code::build_nvcc_mismatch,
                               .summary = fmt::format("nvcc {} does not suit torch's CUDA {}", nvcc.version.str(),
                                                      environment.torch->cuda->str()),
                               .evidence = evidence,
                               .remedies = {remedy::GetToolkit{}},
                               .blocks = compilation.cuda_targets});
}

Findings check_setup_build(const Environment& environment, const std::string& package, Severity severity,
                           const Catalog& catalog) {
    const Strings target{package};
    const Compilation compilation{.package = package,
                                  .severity = severity,
                                  .cpp_targets = target,
                                  .cuda_targets = target,
                                  .nvcc_targets = target,
                                  .needs_ninja = false};
    auto findings = check_toolchain(environment, compilation, catalog);
    if (environment.nvcc && environment.has_cuda_torch() &&
        environment.nvcc->version.major != environment.torch->cuda->major) {
        std::erase_if(findings, [](const Finding& finding) { return finding.code == Code::build_nvcc_mismatch; });
        findings.push_back(nvcc_mismatch(environment, compilation));
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
