#include "fa_doctor/diagnose/libraries.hpp"

#include <fmt/core.h>

#include <map>

#include "fa_doctor/diagnose/load_failure.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding load_failure(const Owner& owner, const LibraryReport& library, bool has_unused_variants,
                     const Environment& environment, const Catalog& catalog) {
    auto cause = classify({.package = owner.package, .failure = *library.failure, .cxx11_abi = library.needs.cxx11_abi},
                          environment, catalog);
    Finding finding{.code = cause.code,
                    .package = owner.package,
                    .summary = fmt::format("{} will not import: {}", owner.label, cause.why),
                    .evidence = std::move(cause.evidence),
                    .advice = std::move(cause.advice),
                    .remedies = std::move(cause.remedies)};
    const auto* spec = owner.spec(catalog);
    const bool loads_late = spec != nullptr && spec->loads_late;
    if (library.required && loads_late)
        finding.summary = fmt::format("{} imports, but its libraries will not load: {}", owner.label, cause.why);
    const auto& failure = *library.failure;
    if (spec != nullptr && !spec->system_package.empty() && failure.better_copy.empty() &&
        text::glob_matches(spec->system_libraries, failure.name)) {
        const auto& name = spec->system_package;
        finding.advice =
            fmt::format("install {}, with its shared libraries; conda-forge has it too, which needs no root", name);
        finding.remedies = {remedy::GetSystemPackage{.apt = name, .rpm = name, .pacman = name}};
        if (loads_late) finding.severity = Severity::warning;  // the wheel is right, and some of it works
    }
    if (library.required && spec != nullptr && !spec->fallback.empty()) {
        finding.severity = Severity::warning;
        finding.evidence.push_back(spec->fallback);
    }
    if (library.required) return finding;
    finding.summary = fmt::format("{}, an optional part of {}, will not load: {}", text::file_name(library.path),
                                  owner.label, cause.why);
    // A back end whose library is absent is normal; one that was built for another torch is a sign of a wrong install,
    // unless the package brings a build for each torch that it knows.
    const bool is_for_other_torch = cause.code == Code::abi_torch_version || cause.code == Code::abi_torch_prerelease ||
                                    cause.code == Code::abi_cxx11;
    if (is_for_other_torch && !has_unused_variants) {
        finding.severity = Severity::warning;
        return finding;
    }
    return {.code = finding.code,
            .severity = Severity::note,
            .package = owner.package,
            .summary = finding.summary,
            .evidence = finding.evidence};
}

std::optional<Finding> check_gpu_code(const Owner& owner, const LibraryReport& library, const std::vector<Series>& gpus,
                                      const Environment& environment, const Catalog& catalog) {
    const auto* spec = owner.spec(catalog);
    if (!library.needs.gpu_code || environment.has_torch_without_cuda() ||
        (spec != nullptr && spec->gpu_code_is_optional))
        return std::nullopt;
    const auto& code = *library.needs.gpu_code;
    const auto inventory = fmt::format("{} has {}", text::file_name(library.path), to_string(code));
    for (const auto gpu : gpus) {
        const bool no_build_helps = spec != nullptr && gpu < spec->oldest_gpu;  // that is gpu.unsupported
        if (any_cubin_runs_on(code, gpu) || no_build_helps) continue;
        if (!any_runs_on(code, gpu)) {
            Finding finding{.code = Code::gpu_no_kernel,
                            .package = owner.package,
                            .summary = fmt::format("{} has no code for {}", owner.label, environment.gpu_name(gpu)),
                            .evidence = {inventory},
                            .remedies = {remedy::Reinstall{.package = owner.package}}};
            if (library.first_container_only) {
                finding.severity = Severity::warning;
                finding.evidence.emplace_back("only its first block of GPU code was read");
            }
            return finding;
        }
        const auto& driver = environment.driver;
        if (driver && driver->cuda && environment.has_cuda_torch() && *driver->cuda < *environment.torch->cuda) {
            return Finding{.code = Code::driver_too_old,
                           .severity = Severity::warning,
                           .package = owner.package,
                           .summary = fmt::format("{} has only PTX for {}, which driver {} may be too old to compile",
                                                  owner.label, environment.gpu_name(gpu), driver->version.str()),
                           .evidence = {inventory}};
        }
    }
    return std::nullopt;
}

/// For a package that calls another library on each kind of GPU.
std::optional<Finding> check_library_for(Series gpu, const Owner& owner, const std::vector<LibraryReport>& libraries,
                                         const Environment& environment, const Catalog& catalog) {
    const auto* spec = owner.spec(catalog);
    if (spec == nullptr || libraries.empty()) return std::nullopt;
    const auto rule = std::ranges::find_if(spec->gpu_libraries,
                                           [&](const auto& each) { return each.gpus.contains(Version(gpu.str())); });
    if (rule == spec->gpu_libraries.end()) return std::nullopt;
    const auto found = std::ranges::find_if(
        libraries, [&](const auto& each) { return catalog::is_library_like(rule->pattern, each.path); });
    if (found == libraries.end()) {
        return Finding{.code = Code::gpu_no_kernel,
                       .package = owner.package,
                       .summary = fmt::format("{} has no code for {}", owner.label, environment.gpu_name(gpu)),
                       .evidence = {"it was built without " + rule->pattern},
                       .remedies = {remedy::Reinstall{.package = owner.package}}};
    }
    auto library = *found;
    library.required = true;
    return library.is_broken() ? load_failure(owner, library, false, environment, catalog)
                               : check_gpu_code(owner, library, {gpu}, environment, catalog);
}

std::optional<Finding> check_second_runtime(const Owner& owner, const LibraryReport& library,
                                            const Environment& environment) {
    const auto major = library.needs.cuda_major;
    if (!major || !environment.has_cuda_torch() || major == environment.torch->cuda->major) return std::nullopt;
    return Finding{
        .code = Code::abi_cuda_major,
        .severity = Severity::warning,
        .package = owner.package,
        .summary = fmt::format("{} was built for CUDA {}, and torch has CUDA {}", owner.label, *major,
                               environment.torch->cuda->str()),
        .evidence = {fmt::format(
            "it loads only where CUDA {} is installed too, and then two CUDA runtimes share one process", *major)},
        .remedies = {remedy::Reinstall{.package = owner.package}}};
}

}  // namespace

const catalog::PackageSpec* Owner::spec(const Catalog& catalog) const {
    return version ? catalog.packages.find(package, *version) : catalog.packages.find(package);
}

std::optional<Finding> check_built_in_full(const Owner& owner, const Package& package, const Environment& environment,
                                           const Catalog& catalog) {
    const auto* spec = owner.spec(catalog);
    if (spec == nullptr || package.shadowed || !environment.has_cuda_torch()) return std::nullopt;
    const bool has_none = spec->loads_late && !spec->required_libraries.empty() &&
                          std::ranges::none_of(package.libraries, &LibraryReport::required);
    const bool is_for_cpu = std::ranges::any_of(package.libraries, [&](const LibraryReport& library) {
        const auto& needs = library.needs;
        if (spec->has_several_builds_of(library.path))
            return library.required && text::contains(text::file_name(library.path), "_cpu");
        return library.required && spec->installer_fallback && needs.links_torch && !needs.cuda_major &&
               !needs.gpu_code;
    });
    if (!has_none && !is_for_cpu) return std::nullopt;
    return Finding{.code = Code::lib_missing,
                   .severity = Severity::warning,
                   .package = owner.package,
                   .summary = owner.label + " imports, but was built without its CUDA kernels",
                   .evidence = {"a source build leaves them out in silence where it sees no GPU or toolkit"},
                   .remedies = {remedy::Reinstall{.package = owner.package}}};
}

Findings check_libraries(const Owner& owner, const std::vector<LibraryReport>& libraries,
                         const Environment& environment, const Catalog& catalog) {
    Findings findings;
    std::map<Code, size_t> repeats;
    const auto add = [&](std::optional<Finding> finding) {
        if (finding && repeats[finding->code]++ == 0) findings.push_back(std::move(*finding));
    };
    const bool has_unused_variants = std::ranges::any_of(libraries, &LibraryReport::is_unused_variant);
    const bool driver_expected =
        environment.driver && environment.origin.contains("driver") && environment.origin.at("driver") == "probed";
    for (const auto& library : libraries) {
        if (!library.required) continue;
        if (library.is_broken() || (library.failure && driver_expected)) {
            add(load_failure(owner, library, has_unused_variants, environment, catalog));
        } else {
            add(check_second_runtime(owner, library, environment));
            add(check_gpu_code(owner, library, environment.capabilities(), environment, catalog));
        }
    }
    for (const auto gpu : environment.capabilities())
        add(check_library_for(gpu, owner, libraries, environment, catalog));
    // If the package does not import at all, the faults of its optional parts add nothing.
    if (!has_severity(findings, Severity::error)) {
        for (const auto& library : libraries) {
            if (!library.required && !library.is_unused_variant && library.is_broken())
                add(load_failure(owner, library, has_unused_variants, environment, catalog));
        }
    }
    for (auto& finding : findings) {
        if (const size_t more = repeats[finding.code] - 1; more > 0) {
            finding.evidence.push_back(
                fmt::format("{} more of its libraries {} the same kind of fault", more, more == 1 ? "has" : "have"));
        }
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
