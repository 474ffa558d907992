#include "fa_doctor/match/candidate.hpp"

#include <fmt/core.h>

#include <array>

#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/match/doubts.hpp"
#include "fa_doctor/model/needs.hpp"

namespace fa_doctor::match {
namespace {

using Refusal = std::pair<Rejection, std::string>;

Refusal misfit(const WheelName& name, const catalog::BuildProfile& profile, const Fit& fit,
               const Environment& environment) {
    const auto& torch = *environment.torch;
    const auto& needs = profile.needs;
    if (fit.platform == false) {
        return {Rejection::platform,
                fmt::format("for {}, not {}", name.platform_tag == "any" ? needs.platforms->value : name.platform_tag,
                            environment.platform)};
    }
    if (fit.python == false && needs.python_range &&
        !needs.python_range->value.contains(environment.python->version.base_version())) {
        return {Rejection::python, fmt::format("for Python{}, not {}", needs.python_range->value.str(),
                                               environment.python->version.str())};
    }
    if (fit.python == false) {
        return {Rejection::python,
                fmt::format("for {}-{}, not {}", name.python_tag, name.abi_tag, environment.python->abi().tag())};
    }
    if (fit.torch == false) {
        const bool breaks_pin = needs.torch_range && !needs.torch_range->value.contains(torch.pinned_as());
        const auto built_for = breaks_pin    ? "torch" + needs.torch_range->value.str()
                               : needs.torch ? "torch " + needs.torch->value.str()
                                             : "the NGC container " + needs.ngc_release->value;
        return {Rejection::torch, fmt::format("for {}, not torch {}", built_for,
                                              breaks_pin ? torch.pinned_as().str() : torch.version.series().str())};
    }
    if (fit.cuda == false) {
        return {Rejection::cuda,
                fmt::format("for {}{}, and torch has {}", needs.other_device ? "" : "CUDA ", describe_device(profile),
                            torch.cuda ? "CUDA " + torch.cuda->str() : "no CUDA")};
    }
    if (fit.abi == false) {
        return {Rejection::abi, fmt::format("has the {}, and torch has the {}",
                                            describe_abi(name.label, *needs.cxx11_abi), abi_name(*torch.cxx11_abi))};
    }
    if (fit.glibc == false && !environment.glibc) return {Rejection::glibc, "needs glibc, and this system has musl"};
    if (fit.glibc == false) {
        return {Rejection::glibc, fmt::format("needs glibc {}, and this system has {}", needs.glibc->value.str(),
                                              environment.glibc->str())};
    }
    if (fit.gpu == false) return {Rejection::gpu, "has no code for " + environment.gpu_name(fit.unserved_gpu)};
    return {};
}

Refusal unwanted(const Wheel& wheel, const Query& query, const Catalog& catalog) {
    const auto& wanted = query.requirement.specifier;
    if (!wanted.contains(wheel.name.version)) return {Rejection::version, "is outside " + query.requirement.str()};
    const auto* spec = catalog.packages.find(wheel.name.package(), wheel.name.version);
    if (spec != nullptr && spec->successor && wanted.contains(*spec->successor)) {
        return {Rejection::version, spec->superseded};
    }
    if (query.official_only && !wheel.release->official) {
        return {Rejection::unofficial, "is not official, and --official-only is set"};
    }
    if (query.require_hashes && wheel.sha256.empty()) {
        return {Rejection::no_hash, "has no known hash, and --require-hashes is set"};
    }
    return {};
}

}  // namespace

const char* to_string(Rejection rejection) {
    constexpr std::array names{"fits",  "platform", "python",     "torch",   "cuda",       "abi",
                               "glibc", "gpu",      "dependency", "version", "unofficial", "no-hash"};
    return names.at(static_cast<size_t>(rejection));
}

bool has_fitting_tags(const WheelOutline& name, const Environment& environment) {
    return tags::python_fits(name.python_tag, name.abi_tag, environment.python->abi()) &&
           tags::platform_fits(name.platform_tag, environment.platform, environment.musl);
}

bool could_fit(const WheelOutline& name, const Environment& environment) {
    const auto& built_for = name.label.torch;
    const auto& torch = *environment.torch;
    const bool may_be_stable = may_use_stable_abi(name.abi_tag) || name.label.or_later_torch;
    return (!built_for || may_be_stable || built_for == torch.version.series() ||
            is_prerelease_neighbour(*built_for, torch)) &&
           has_fitting_tags(name, environment);
}

bool is_candidate(const Wheel& wheel, const Environment& environment, const Query& query, const Catalog& catalog) {
    const auto& publisher = wheel.release->known_as;
    // PyPI's file names give no torch, so an unread wheel would seem to fit every torch.
    const bool is_unread =
        wheel.facts && !wheel.facts->was_tried && publisher == catalog.publishers.installer_index().name;
    const auto& wanted = query.requirement.specifier;
    if ((wheel.is_yanked || is_unread) && !(wanted.exact_version() && wanted.contains(wheel.name.version)))
        return false;

    const auto* spec = publisher.empty() ? nullptr : catalog.packages.find(query.package());
    if (spec == nullptr || wheel.name.version >= spec->oldest_version) return true;
    const auto& torch = environment.torch;
    if (torch && wheel.facts && wheel.facts->torch.pinned_series() && wheel.facts->torch.contains(torch->pinned_as()))
        return true;
    const auto accepted = wanted & common_range(dependencies_on(query.package(), environment.dependencies));
    return accepted.contains(wheel.name.version) && !accepted.overlaps(Specifier(">=" + spec->oldest_version->str()));
}

Candidate judge(const Wheel& wheel, const Environment& environment, const Query& query, const Catalog& catalog) {
    Candidate candidate{.wheel = wheel, .profile = profile_of(wheel, catalog)};
    const auto fit = compare(wheel.name, candidate.profile.needs, environment);
    std::tie(candidate.rejection, candidate.reason) = misfit(wheel.name, candidate.profile, fit, environment);
    if (candidate.fits()) {
        candidate.reason = conflict_with_installed(wheel.name, candidate.profile.needs, environment, catalog);
        if (!candidate.reason.empty()) candidate.rejection = Rejection::dependency;
    }
    if (candidate.fits()) std::tie(candidate.rejection, candidate.reason) = unwanted(wheel, query, catalog);
    if (!candidate.fits()) return candidate;
    candidate.is_for_other_torch = fit.is_for_other_torch;
    const auto* spec = catalog.packages.find(wheel.name.package(), wheel.name.version);
    if (const auto* failure = spec != nullptr ? spec->failure_of(wheel.name.version, environment) : nullptr)
        candidate.known_failure = failure->effect;
    candidate.doubts = doubts_about(candidate, environment, catalog);
    candidate.broken_dependencies = dependencies_broken_by(wheel, environment, catalog);
    return candidate;
}

std::vector<Dependency> dependencies_broken_by(const Wheel& wheel, const Environment& environment,
                                               const Catalog& catalog) {
    auto dependencies = environment.dependencies;
    if (dependencies.empty()) return dependencies;
    const auto installed_as =
        profile_of(wheel, catalog).label_in_metadata ? wheel.name.version : wheel.name.version.public_version();
    std::erase_if(dependencies, [&](const Dependency& dependency) {
        return dependency.package != wheel.name.package() || dependency.accepts(installed_as);
    });
    return dependencies;
}

}  // namespace fa_doctor::match
