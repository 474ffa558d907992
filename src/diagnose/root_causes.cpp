#include "fa_doctor/diagnose/root_causes.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/dependencies.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/trial.hpp"

namespace fa_doctor::diagnose {
namespace {

/// How the libraries and the symbols of a package such as nvidia-cuda-nvrtc-cu12 begin.
std::string stem_of_package(std::string_view name) {
    if (!text::consume(name, "nvidia-")) return "";
    text::consume(name, "cuda-");
    const auto word = text::before(name, "-");
    return word == "runtime" ? "cudart" : word == "nvtx" ? "nvtoolsext" : std::string(word);
}

bool is_about(const Finding& fault, const std::string& package) {
    const auto brings_it = [&](const Remedy& remedy) {
        if (const auto* restore = std::get_if<remedy::Restore>(&remedy)) return restore->package == package;
        const auto* add = std::get_if<remedy::AddPackages>(&remedy);
        return add != nullptr && std::ranges::any_of(add->requirements, [&](const std::string& each) {
                   return Requirement::parse(each).value_or(Requirement()).name == package;
               });
    };
    return fault.package == package || std::ranges::any_of(fault.remedies, brings_it);
}

Finding as_cause(Finding fault, std::string effect) {
    fault.severity = Severity::error;
    std::erase(fault.evidence, "it will not import");
    fault.evidence.insert(fault.evidence.begin(), std::move(effect));
    return fault;
}

std::string package_with_damaged(const LoadFailure& failure, const Environment& environment) {
    const auto& culprit = failure.kind == LoadFailure::Kind::malformed ? failure.needed_by
                          : failure.kind == LoadFailure::Kind::library ? failure.name
                                                                       : failure.provider;
    for (const auto& damage : environment.damage) {
        const auto is_culprit = [&](const std::string& path) {
            return text::file_name(path) == text::file_name(culprit);
        };
        if (std::ranges::any_of(damage.files, is_culprit)) return damage.package;
    }
    return "";
}

}  // namespace

std::string provider_of(std::string_view library_or_symbol, const Strings& candidates) {
    auto name = text::trim(text::file_name(library_or_symbol), "_");
    text::consume(name, "lib");
    const auto lower = text::lower(name);
    std::string provider;
    for (const auto& candidate : candidates) {
        const auto stem = stem_of_package(candidate);
        if (lower.starts_with(stem) && stem.size() > stem_of_package(provider).size()) provider = candidate;
    }
    return provider;
}

std::optional<Finding> trace_load(const std::string& package, const LoadFailure& failure,
                                  const Environment& environment, const Catalog& catalog) {
    // A copy that a variable puts first is at fault, whatever state the installed one is in.
    if (failure.kind == LoadFailure::Kind::driver ||
        (failure.loaded_via.starts_with("LD_") && !failure.better_copy.empty())) {
        return std::nullopt;
    }
    const auto major = cuda_major_of(failure.name);
    if (major && environment.has_cuda_torch() && major != environment.torch->cuda->major) return std::nullopt;
    auto provider = package_with_damaged(failure, environment);
    if (provider.empty())
        provider = provider_of(failure.provider.empty() ? failure.name : failure.provider, environment.torch_needs);
    if (provider.empty()) return std::nullopt;
    auto faults = check_pins(environment, {}, catalog);
    append(faults, check_damage(environment, {}));
    const auto fault = std::ranges::find_if(faults, [&](const Finding& each) { return is_about(each, provider); });
    if (fault == faults.end()) return std::nullopt;
    const auto file = text::file_name(failure.needed_by);
    return as_cause(*fault, fmt::format("{} will not import: {}", package,
                                        failure.kind == LoadFailure::Kind::malformed
                                            ? fmt::format("{} is damaged", file)
                                            : fmt::format("{} needs {}", file, demangle(failure.name))));
}

std::optional<Finding> trace_import(const std::string& package, const ImportTrial& trial,
                                    const Environment& environment, const Catalog& catalog) {
    if (trial.outcome != ImportTrial::Outcome::failed) return std::nullopt;
    const std::string_view traceback = trial.detail;
    const auto end = text::lower(
        traceback.substr(std::min(traceback.rfind("File \""), traceback.size() - text::last_line(traceback).size())));
    const auto message = text::lower(text::last_line(traceback));
    const auto effect = failure_in_words(package, trial);
    const auto of_damage = check_damage(environment, {});
    if (trial.failure && !trial.failure->culprit.empty()) {
        auto faults = check_leftovers(environment);
        append(faults, check_shadows(environment, {}, catalog));
        append(faults, of_damage);
        append(faults, check_pins(environment, {}, catalog));
        const auto fault =
            std::ranges::find_if(faults, [&](const Finding& each) { return is_about(each, trial.failure->culprit); });
        if (fault != faults.end()) return as_cause(*fault, effect);
    }
    for (const auto& damage : environment.damage) {
        const auto stem = damage.kind == Damage::Kind::overwritten ? stem_of_package(damage.package) : "";
        const auto is_named = [&](const std::string& path) {
            const auto module = text::replace_all(text::before(text::before(path, "/__init__"), "."), "/", ".");
            return text::contains(end, text::lower(path)) || text::contains(message, "'" + text::lower(module) + "'") ||
                   (!stem.empty() && text::contains(message, stem));
        };
        const auto fault =
            std::ranges::find_if(of_damage, [&](const Finding& each) { return is_about(each, damage.package); });
        if (fault != of_damage.end() && std::ranges::any_of(damage.files, is_named)) return as_cause(*fault, effect);
    }
    for (const auto& fault : trial.failure ? Findings() : check_pins(environment, {}, catalog)) {
        const auto module = text::replace_all(fault.package, "-", "_");
        const bool is_named = text::contains(message, "'" + module) || text::contains(end, "/" + module + "/") ||
                              (fault.code == Code::abi_numpy && text::contains(message, module));
        if (is_named && fault.package != package) return as_cause(fault, effect);
    }
    return std::nullopt;
}

Findings with_each_fault_once(const Findings& findings, const Findings& faults) {
    const auto same_as = [](const Finding& one) {
        return [&one](const Finding& other) { return one.code == other.code && one.summary == other.summary; };
    };
    Findings once;
    for (const auto* list : {&findings, &faults}) {
        for (const auto& finding : *list) {
            const bool is_repeat =
                std::ranges::any_of(faults, same_as(finding)) && std::ranges::any_of(once, same_as(finding));
            if (!is_repeat) once.push_back(finding);
        }
    }
    return once;
}

}  // namespace fa_doctor::diagnose
