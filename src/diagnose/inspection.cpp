#include "fa_doctor/diagnose/inspection.hpp"

#include <fmt/core.h>

#include <array>

#include "fa_doctor/diagnose/libraries.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/match/ranking.hpp"
#include "fa_doctor/model/library_builds.hpp"

namespace fa_doctor::diagnose {
namespace {

using Field = match::FieldComparison::Field;

std::string disagreement(const WheelName& name, const Metadata& metadata) {
    if (name.package() != metadata.name) {
        return fmt::format("its name says {}, and its METADATA {}", name.package(), metadata.name);
    }
    // Publishers add the local label by renaming the file, so only the public versions must agree.
    if (name.version.compare_public(Version(metadata.version)) != 0) {
        return fmt::format("its name says version {}, and its METADATA {}", name.version.str(), metadata.version);
    }
    return "";
}

/// For a machine that is only described, where no loader can be modelled: the failure that the needs alone prove.
std::optional<LoadFailure> failure_from_needs(const LibraryReport& library, const Environment& environment) {
    using Kind = LoadFailure::Kind;
    const auto& needs = library.needs;
    const auto failure = [&](Kind kind, std::string name) {
        return LoadFailure{.kind = kind, .name = std::move(name), .needed_by = library.path};
    };
    const auto fit = match::compare(match::compatibility_of(needs), environment);
    if (is_library_name_of(library.path, !environment.is_windows()))
        return failure(Kind::cpu, environment.is_windows() ? "Linux" : "Windows");
    if (fit.cpu == false) return failure(Kind::cpu, needs.cpu);
    if (fit.glibc == false) return failure(Kind::symbol_version, "GLIBC_" + needs.glibc->str());
    if (fit.cuda == false) {
        const auto major = std::to_string(*needs.cuda_major);
        return failure(Kind::library,
                       environment.is_windows() ? "cudart64_" + major + ".dll" : "libcudart.so." + major);
    }
    if (fit.abi == false) return failure(Kind::cxx11_abi, abi_name(*needs.cxx11_abi));
    return std::nullopt;
}

/// Where the binaries contradict the wheel's name.
Findings check_label(const WheelName& name, const std::vector<LibraryReport>& libraries,
                     const Environment& environment) {
    Strings lies;
    const auto& label = name.label;
    const auto floor = tags::glibc_floor(name.platform_tag);
    for (const auto& library : libraries) {
        const auto& needs = library.needs;
        if (!library.required) continue;
        if (label.cxx11_abi && needs.cxx11_abi && label.cxx11_abi != needs.cxx11_abi) {
            add_once(lies, fmt::format("its name says the {} C++ ABI, and it has the {}", abi_name(*label.cxx11_abi),
                                       abi_name(*needs.cxx11_abi)));
        }
        if (label.cuda_major && needs.cuda_major && label.cuda_major != needs.cuda_major) {
            add_once(lies,
                     fmt::format("its name says CUDA {}, and it links CUDA {}", label.cuda_text(), *needs.cuda_major));
        }
        // Many wheels on PyPI understate it, which matters only where it is not met.
        if (floor && needs.glibc && needs.glibc->series() > *floor &&
            !(environment.glibc && needs.glibc->series() <= *environment.glibc)) {
            add_once(lies, fmt::format("its name says glibc {}, and it needs {}", floor->str(), needs.glibc->str()));
        }
        if (!needs.cpu.empty() && text::contains(name.platform_tag, "linux") &&
            tags::cpu_of(name.platform_tag) != needs.cpu) {
            add_once(lies,
                     fmt::format("its name says {}, and it is for {}", tags::cpu_of(name.platform_tag), needs.cpu));
        }
    }
    if (lies.empty()) return {};
    return {{.code = Code::wheel_mislabelled,
             .severity = Severity::warning,
             .package = name.package(),
             .summary = "the wheel is not what its name says",
             .evidence = lies}};
}

/// What has been read of the wheel, to be shown beside what its name says.
std::shared_ptr<const WheelFacts> facts_of(const Inspection& seen, const Environment& environment) {
    auto facts = std::make_shared<WheelFacts>();
    if (seen.metadata) *facts = WheelFacts::pinned_in(*seen.metadata, environment.marker_values());
    const auto uses = [&](bool stable) {
        return std::ranges::any_of(seen.libraries, [&](const auto& each) {
            return each.needs.links_torch && each.needs.stable_abi == stable;
        });
    };
    if (uses(true) && !uses(false)) facts->link = WheelFacts::Link::stable_abi;
    return facts;
}

Findings check_tags(const Judgement& judgement) {
    const auto& inspection = judgement.inspection;
    for (const auto& field : judgement.fields) {
        if (field.fits != false || (field.field != Field::python && field.field != Field::platform)) continue;
        return {{.code = Code::wheel_platform,
                 .package = inspection.package,
                 .summary = fmt::format("{} is for {}, not {}", inspection.label, field.wheel, field.here),
                 .evidence = {"renaming it cannot change that"},
                 .remedies = {remedy::Reinstall{.package = inspection.package}}}};
    }
    return {};
}

/// What `match` would hold against a wheel whose fields all fit.
Findings check_by_profile(const Wheel& wheel, const Environment& environment, const Catalog& catalog) {
    const auto profile = match::profile_of(wheel, catalog);
    const auto conflict = match::conflict_with_installed(wheel.name, profile.needs, environment, catalog);
    if (!conflict.empty())
        return {{.code = Code::package_pin,
                 .severity = Severity::warning,
                 .package = wheel.name.package(),
                 .summary = "it " + conflict}};
    const auto doubt = match::compare(profile.needs, environment).is_for_other_torch
                           ? "it was built for another torch, and is only reported to work on this one"
                           : profile.last_resort;
    if (doubt.empty()) return {};
    return {{.code = Code::wheel_doubtful,
             .severity = Severity::warning,
             .package = wheel.name.package(),
             .summary = doubt}};
}

Code code_of_misfit(Field field, const Environment& environment) {
    if (field == Field::cuda && !environment.has_cuda_torch()) return Code::torch_no_cuda;
    constexpr std::array codes{Code::wheel_platform, Code::wheel_platform, Code::abi_torch_version,
                               Code::abi_cuda_major, Code::abi_cxx11,      Code::abi_glibc,
                               Code::gpu_no_kernel};
    return codes.at(static_cast<size_t>(field));
}

}  // namespace

Judgement judge_contents(Inspection inspection, const Environment& environment, const Catalog& catalog) {
    Judgement judgement{.inspection = std::move(inspection)};
    auto& seen = judgement.inspection;
    const auto damage =
        seen.damage.empty() && seen.name && seen.metadata ? disagreement(*seen.name, *seen.metadata) : seen.damage;
    if (!damage.empty()) {
        seen.libraries.clear();
        judgement.loads = false;
        judgement.findings = {{.code = Code::wheel_malformed,
                               .package = seen.name ? seen.name->package() : "",
                               .summary = fmt::format("{} is not a usable {}", seen.label, to_string(seen.kind)),
                               .evidence = {damage},
                               .advice = "fetch it again from its publisher"}};
        return judgement;
    }
    if (seen.name) {
        judgement.fields = match::compare_fields(
            {.name = *seen.name, .release = catalog.publishers.make_release(""), .facts = facts_of(seen, environment)},
            environment, catalog);
    }
    for (auto& library : seen.libraries) {
        if (!seen.loader_modelled && !library.failure) library.failure = failure_from_needs(library, environment);
    }
    const Owner owner{.package = seen.package,
                      .label = seen.label,
                      .version = seen.metadata ? Version::parse(seen.metadata->version) : std::nullopt};
    // Without a spec, which libraries a wheel needs is only a guess.
    mark_unused_variants(seen.libraries, environment.torch, [spec = owner.spec(catalog)](const LibraryReport& library) {
        return spec == nullptr || !library.required || spec->has_several_builds_of(library.path);
    });
    auto& findings = judgement.findings = check_tags(judgement);
    if (findings.empty()) {
        findings = check_libraries(owner, seen.libraries, environment, catalog);
    }
    const auto conflict = seen.metadata ? match::conflict_with_torch(*seen.metadata, environment, catalog) : "";
    if (!conflict.empty() && !has_severity(findings, Severity::error)) {
        findings.push_back({.code = Code::package_pin,
                            .severity = Severity::warning,
                            .package = seen.package,
                            .summary = seen.label + " " + conflict,
                            .evidence = {"pip or uv would replace torch to install it"}});
    }
    if (seen.name) append(findings, check_label(*seen.name, seen.libraries, environment));
    judgement.loads = has_code(findings, Code::wheel_platform) ? false : Package{.libraries = seen.libraries}.loads();
    return judgement;
}

Judgement judge_name(Inspection inspection, const Wheel& wheel, const Environment& environment,
                     const Catalog& catalog) {
    Judgement judgement{.inspection = std::move(inspection),
                        .fields = match::compare_fields(wheel, environment, catalog)};
    const auto package = wheel.name.package();
    for (const auto& field : judgement.fields) {
        if (field.fits != false) continue;
        judgement.findings.push_back({.code = code_of_misfit(field.field, environment),
                                      .package = package,
                                      .summary = fmt::format("its {} is {}, and this machine's is {}",
                                                             to_string(field.field), field.wheel, field.here)});
        if (field.field != Field::gpu) judgement.loads = false;
    }
    if (judgement.findings.empty() && match::can_match(environment, package, catalog))
        judgement.findings = check_by_profile(wheel, environment, catalog);
    if (has_severity(judgement.findings, Severity::error) && catalog.packages.has_wheels(package)) {
        judgement.findings.front().remedies = {remedy::Reinstall{.package = package}};
    }
    return judgement;
}

}  // namespace fa_doctor::diagnose
