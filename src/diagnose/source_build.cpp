#include "fa_doctor/diagnose/source_build.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/toolchain.hpp"

namespace fa_doctor::diagnose {
namespace {

constexpr int usual_cxx_standard = 17;
constexpr int first_gcc_with_cxx20 = 11;  // gcc 10 takes -std=c++20, but reports a draft, which torch's headers refuse
constexpr int first_clang_with_cxx20 = 10;
constexpr int first_nvcc_with_cxx20 = 12;
constexpr int first_toolkit_on_pypi = 13;

/// The spec of the newest version that the requirement admits, as far as the wheels tell which versions exist.
const catalog::PackageSpec* spec_to_build(const Requirement& requirement, const std::vector<Wheel>& known_wheels,
                                          const Catalog& catalog) {
    const Version* newest = nullptr;
    for (const auto& wheel : known_wheels) {
        const auto& version = wheel.name.version;
        if ((newest == nullptr || version.compare_public(*newest) > 0) && requirement.specifier.contains(version)) {
            newest = &version;
        }
    }
    return newest != nullptr ? catalog.packages.find(requirement.name, *newest)
                             : catalog.packages.find(requirement.name);
}

std::optional<std::string> gpu_obstacle(const Environment& environment, Series gpu, const catalog::PackageSpec& spec,
                                        const Catalog& catalog) {
    const auto name = environment.gpu_name(gpu);
    const auto& torch = *environment.torch;
    if (torch.gpu_code && !any_runs_on(*torch.gpu_code, gpu)) return "this torch has no code for " + name;
    if (gpu < spec.oldest_gpu) return fmt::format("{} has no code for {}", spec.name, name);
    if (spec.build.newest_family && gpu.major > spec.build.newest_family->major) {
        return fmt::format("{}{} cannot be compiled for {}", spec.name, spec.versions.str(), name);
    }
    // torch's TORCH_CUDA_ARCH_LIST counts only when setup.py names no target at all.
    const auto& families = spec.build.families;
    const auto has_own_target = [&](Series each) { return has(families, Series{each.major, 0}); };
    if (!has_own_target(gpu) && std::ranges::any_of(environment.capabilities(), has_own_target) &&
        gpu > families.front()) {
        return fmt::format("one build cannot serve both {} and the other GPUs", name);
    }
    const auto& toolkits = catalog.nvidia.cuda_releases();
    const auto can_compile = [&](const catalog::CudaRelease& toolkit) {
        return toolkit.version.major == torch.cuda->major && toolkit.compiles_for(gpu);
    };
    if (torch.cuda->major <= toolkits.back().version.major && std::ranges::none_of(toolkits, can_compile)) {
        return fmt::format("no CUDA {} toolkit, which this torch needs, compiles for {}", torch.cuda->major, name);
    }
    return std::nullopt;
}

std::optional<Finding> tool_too_old_for(int standard, const Environment& environment, const std::string& package,
                                        Severity severity) {
    const auto finding = [&](const std::string& tool, Remedy remedy) {
        return Finding{.code = Code::build_cxx_standard,
                       .severity = severity,
                       .package = package,
                       .summary = fmt::format("the headers of torch {} need C++{}, which {} cannot compile",
                                              environment.torch->version.series().str(), standard, tool),
                       .remedies = {std::move(remedy)},
                       .blocks = {package}};
    };
    const auto compiler = environment.toolchain ? environment.toolchain->compiler : std::nullopt;
    if (compiler && compiler->version.major < (compiler->clang ? first_clang_with_cxx20 : first_gcc_with_cxx20)) {
        remedy::GetCompiler wanted{.oldest = first_gcc_with_cxx20};
        if (environment.nvcc && environment.nvcc->newest_gcc) wanted.newest = *environment.nvcc->newest_gcc;
        return finding(fmt::format("{} {}", compiler->clang ? "clang" : "gcc", compiler->version.str()), wanted);
    }
    if (environment.nvcc && environment.nvcc->version.major < first_nvcc_with_cxx20) {
        return finding("nvcc " + environment.nvcc->version.str(), remedy::GetToolkit{});
    }
    return std::nullopt;
}

}  // namespace

catalog::BuildRecipe recipe_of(const std::string& package, const Catalog& catalog, const SourceTree& source) {
    const auto* spec = catalog.packages.find(package);
    auto recipe = spec != nullptr ? spec->build : catalog::BuildRecipe();
    if (!recipe.cxx_standard) recipe.cxx_standard = source.cxx_standard;
    return recipe;
}

bool borrows_toolkit(const Environment& environment, const Catalog& catalog) {
    if (!environment.has_cuda_torch() || environment.torch->cuda->major < first_toolkit_on_pypi ||
        environment.nvcc.is_unknown() || environment.is_windows())
        return false;
    const auto& nvcc = environment.nvcc;
    return !nvcc || nvcc->version.major != environment.torch->cuda->major || !nvcc->has_headers ||
           catalog.nvidia.gpu_beyond(nvcc->version, environment.capabilities());
}

Findings check_own_build(Environment environment, const std::string& package, const SourceTree& source,
                         Severity severity, const Catalog& catalog) {
    if (source.language == SourceTree::Language::python) return {};
    if (environment.is_windows()) {
        const auto what = source.address.empty() || source.is_from_index ? package : source.address;
        return {{.code = Code::build_gcc,
                 .severity = severity,
                 .package = package,
                 .summary = package + " must be compiled, which fa-doctor does not do on Windows",
                 .advice = "compile it in Visual Studio's x64 prompt, with a CUDA toolkit of torch's version",
                 .remedies = {
                     remedy::run(Command::Tool::installer_add, {"--no-build-isolation", "--no-cache-dir", what})}}};
    }
    if (source.language == SourceTree::Language::cpp) environment.nvcc = {};
    if (borrows_toolkit(environment, catalog)) {
        const auto cuda = *environment.torch->cuda;
        environment.nvcc = Toolkit{.version = cuda, .newest_gcc = catalog.nvidia.newest_gcc(cuda)};
    }
    return check_source_build(environment, package, source.must_compile ? severity : Severity::note, catalog, source);
}

std::optional<int> forced_cxx_standard(const Environment& environment, const catalog::BuildRecipe& recipe,
                                       const Catalog& catalog) {
    // A known setup script that names no standard gets torch's own.
    if (!environment.torch || (recipe.on_pypi && !recipe.cxx_standard)) return std::nullopt;
    // Reports that older releases saved do not have the standard.
    const auto needed =
        environment.torch->cxx_standard.value_or(catalog.torch.cxx_standard_for(environment.torch->version.series()));
    return needed > recipe.cxx_standard.value_or(usual_cxx_standard) ? std::optional(needed) : std::nullopt;
}

std::optional<std::string> source_build_obstacle(const Environment& environment, const Requirement& requirement,
                                                 const std::vector<Wheel>& known_wheels, const Catalog& catalog) {
    const auto* spec = spec_to_build(requirement, known_wheels, catalog);
    if (spec == nullptr || !spec->build.on_pypi) return requirement.name + " has no source package on PyPI";
    if (environment.is_windows()) return "fa-doctor does not compile on Windows";
    if (!environment.has_cuda_torch()) return "it needs a torch that was built with CUDA";
    for (const auto gpu : environment.capabilities()) {
        if (auto obstacle = gpu_obstacle(environment, gpu, *spec, catalog)) return obstacle;
    }
    return std::nullopt;
}

Findings check_source_build(const Environment& environment, const std::string& package, Severity severity,
                            const Catalog& catalog, const SourceTree& source) {
    auto recipe = recipe_of(package, catalog, source);
    for (const auto gpu : environment.capabilities()) {
        for (const auto& [gpus, oldest] : recipe.nvcc_for_gpus) {
            if (gpus.contains(Version(gpu))) recipe.oldest_nvcc = std::max(recipe.oldest_nvcc, std::optional(oldest));
        }
    }
    auto findings = check_setup_build(environment, package, severity, catalog);
    if (environment.nvcc && environment.nvcc->version < recipe.oldest_nvcc &&
        !has_code(findings, Code::build_nvcc_mismatch)) {
        findings.push_back({.code = Code::build_nvcc_mismatch,
                            .severity = severity,
                            .package = package,
                            .summary = fmt::format("{} needs nvcc {} or newer, not {}", package,
                                                   recipe.oldest_nvcc->str(), environment.nvcc->version.str()),
                            .advice = "install a newer toolkit, and a torch of its CUDA major",
                            .blocks = {package}});
    }
    if (const auto standard = forced_cxx_standard(environment, recipe, catalog)) {
        if (auto too_old = tool_too_old_for(*standard, environment, package, severity)) {
            findings.push_back(std::move(*too_old));
        } else if (recipe.cxx_standard && (source.address.empty() || catalog.packages.has_wheels(package))) {
            findings.push_back(
                {.code = Code::build_cxx_standard,
                 .severity = Severity::note,
                 .package = package,
                 .summary = fmt::format("{} asks for C++{}, and the headers of torch {} need C++{}", package,
                                        *recipe.cxx_standard, environment.torch->version.series().str(), *standard),
                 .evidence = {fmt::format("so pip alone cannot build it; `install --from-source` compiles it as C++{}",
                                          *standard)}});
        }
    }
    if (environment.host && environment.host->memory != 0 && environment.host->memory < recipe.memory_per_job) {
        findings.push_back(
            {.code = Code::build_oom,
             .severity = Severity::warning,
             .package = package,
             .summary = fmt::format("the compiler may be killed: a job takes about {} GB, and {} is allowed",
                                    recipe.memory_per_job / 1'000'000'000, text::byte_count(environment.host->memory)),
             .advice = "compile one file at a time, and add swap or memory",
             .remedies = {remedy::set("MAX_JOBS", "1"), remedy::set("NVCC_THREADS", "1")}});
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
