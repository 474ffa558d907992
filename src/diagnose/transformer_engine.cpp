#include <fmt/core.h>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/libraries.hpp"
#include "fa_doctor/diagnose/toolchain.hpp"

namespace fa_doctor::diagnose {
namespace {

constexpr const char* engine_name = "transformer-engine";
constexpr const char* torch_part = "transformer-engine-torch";

Strings installed_among(Strings parts, const Environment& environment) {
    std::erase_if(parts, [&](const std::string& part) { return !environment.installed_version(part); });
    return parts;
}

Strings installed_cores(const Environment& environment) {
    return installed_among({"transformer-engine-cu12", "transformer-engine-cu13"}, environment);
}

std::optional<Finding> check_variant(const Environment& environment) {
    const auto& core = environment.transformer_engine->core;
    if (!core || !core->needs.cuda_major || !environment.has_cuda_torch()) return std::nullopt;
    const int core_major = *core->needs.cuda_major;
    const bool doubled = installed_cores(environment).size() > 1;
    const bool wrong = core_major != environment.torch->cuda->major;
    if (!wrong && !doubled) return std::nullopt;
    Finding finding{.code = Code::te_cuda_variant,
                    .severity = wrong && core->is_broken() ? Severity::error : Severity::warning,
                    .package = engine_name,
                    .summary = wrong ? fmt::format("Transformer Engine's core is for CUDA {}, and torch has CUDA {}",
                                                   core_major, environment.torch->cuda->str())
                                     : "both of Transformer Engine's cores are installed",
                    .remedies = {remedy::Reinstall{.package = engine_name}}};
    if (core->is_broken()) finding.evidence.push_back("the import fails on " + demangle(core->failure->name));
    if (wrong && !core->is_broken()) {
        finding.evidence.push_back(fmt::format("it loads only because CUDA {} is on this machine too", core_major));
    }
    if (doubled) {
        finding.evidence.push_back(fmt::format(
            "the cu12 and cu13 packages own the same files, and the CUDA {} one was written last", core_major));
    }
    if (core_major > environment.torch->cuda->major || doubled) {
        finding.evidence.emplace_back(
            "an isolated build picks the core for PyPI's newest torch, not for the one installed");
    }
    return finding;
}

std::optional<Finding> check_parts(const Environment& environment) {
    const auto& engine = *environment.transformer_engine;
    const auto parts = transformer_engine_parts(environment);
    Strings versions;
    std::vector<Version> distinct;
    for (const auto& part : parts) {
        versions.push_back(part + " " + environment.installed_version(part)->str());
        add_once(distinct, *environment.installed_version(part));
    }
    const auto broken = [&](Code code, const char* summary) {
        return Finding{.code = code,
                       .package = engine_name,
                       .summary = summary,
                       .evidence = {"installed: " + text::join(versions, ", ")},
                       .remedies = {remedy::Reinstall{.package = engine_name}}};
    };
    if (!has(parts, engine_name)) return broken(Code::te_incomplete, "Transformer Engine's main package is missing");
    if (!engine.from_pypi && parts.size() > 1) {
        return broken(Code::te_version_skew, "a source build of Transformer Engine is mixed with parts from PyPI");
    }
    if (distinct.size() > 1) return broken(Code::te_version_skew, "Transformer Engine's parts differ in version");
    if (!engine.core || (engine.from_pypi && installed_cores(environment).empty())) {
        return broken(Code::te_incomplete, "Transformer Engine has no core library");
    }
    if (engine.torch_extension || environment.installed_version("transformer-engine-jax")) return std::nullopt;
    auto finding = broken(Code::te_incomplete, "Transformer Engine has no extension for torch");
    finding.advice = "add it, built against this torch";
    finding.remedies = {remedy::Install{.package = engine_name}};
    return finding;
}

Findings check_loading(const Environment& environment, const Catalog& catalog) {
    const auto& engine = *environment.transformer_engine;
    std::vector<LibraryReport> libraries;
    for (const auto& library : {engine.core, engine.torch_extension}) {
        if (library) libraries.push_back(*library);
    }
    return check_libraries({.package = engine_name, .label = "Transformer Engine"}, libraries, environment, catalog);
}

Findings check_nvidia_libraries(const Environment& environment, bool to_be_built) {
    const auto& engine = *environment.transformer_engine;
    if (!environment.has_cuda_torch()) return {};
    if (engine.cudnn.empty()) {
        return {{.code = Code::lib_missing,
                 .package = engine_name,
                 .summary = "Transformer Engine will not find cuDNN",
                 .evidence = {"it looks under CUDNN_PATH, in the toolkit and among pip's packages"},
                 .advice = "install it",
                 .remedies = {remedy::AddPackages{
                     .requirements = {fmt::format("nvidia-cudnn-cu{}", environment.torch->cuda->major)}}}}};
    }
    if (engine.core && engine.core->failure && engine.core->failure->name == "cudart") {
        return {
            {.code = Code::lib_missing,
             .package = engine_name,
             .summary = "Transformer Engine will stop at: cudart shared object not found",
             .evidence =
                 {"with no CUDA toolkit it looks for pip's cudart, in a folder that CUDA 12's package does not use"},
             .advice = "name pip's NVRTC, which makes it take the cudart that torch has loaded",
             .remedies = {remedy::set("NVRTC_HOME", engine.core->failure->better_copy)}}};
    }
    if (!to_be_built || engine.has_cudnn_headers) return {};
    return {{.code = Code::build_missing_dev,
             .severity = Severity::warning,
             .package = engine_name,
             .summary = "the compiler may not find cudnn.h",
             .advice = "point the build at cuDNN",
             .remedies = {remedy::set("CUDNN_PATH", text::parent_path(text::parent_path(engine.cudnn))),
                          remedy::prepend("CPATH", Word::under_variable("CUDNN_PATH", "/include"))},
             .blocks = {torch_part}}};
}

}  // namespace

Strings transformer_engine_parts(const Environment& environment) {
    return installed_among(TransformerEngine::parts(), environment);
}

Findings check_transformer_engine(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    if (!scope.includes(engine_name) || !environment.transformer_engine || !environment.torch) return {};
    Findings findings;
    const bool installed = !transformer_engine_parts(environment).empty();
    if (auto variant = check_variant(environment)) findings.push_back(std::move(*variant));
    if (installed && !has_severity(findings, Severity::error)) {
        if (auto fault = check_parts(environment)) findings.push_back(std::move(*fault));
    }
    // Whoever follows one of these fixes, or installs for the first time, compiles the torch extension.
    const bool to_be_built = !installed || !findings.empty();
    append(findings, check_nvidia_libraries(environment, to_be_built));
    if (findings.empty()) findings = check_loading(environment, catalog);
    if (to_be_built && has(scope.named, engine_name)) {
        append(findings,
               check_setup_build(environment, engine_name, installed ? Severity::warning : Severity::error, catalog));
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
