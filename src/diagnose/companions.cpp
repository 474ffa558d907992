#include "fa_doctor/diagnose/companions.hpp"

#include <fmt/core.h>

#include "fa_doctor/match/comparison.hpp"
#include "fa_doctor/match/dependencies.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding other_version(const catalog::PackageSpec& companion, const Version& version, const Version& leader) {
    return {
        .code = Code::package_pin,
        .severity = Severity::warning,
        .package = companion.name,
        .summary = fmt::format("{} {} is of no use beside {} {}", companion.name, version.public_version().str(),
                               companion.same_version_as, leader.str()),
        .evidence = {"the two must have the same version"},
        .remedies = {remedy::Pin{.package = companion.name, .range = Specifier("==" + leader.public_version().str())}}};
}

}  // namespace

Findings check_companions(const std::string& package, const Environment& environment, const Catalog& catalog) {
    const auto version = environment.installed_version(package);
    const auto* spec = version && environment.installed ? catalog.packages.find(package, *version) : nullptr;
    if (spec == nullptr) return {};
    Findings findings;
    for (const auto& rule : spec->incomplete_without) {
        const auto present = environment.installed_version(rule.need.name);
        if (present && rule.need.specifier.contains(*present)) continue;
        findings.push_back({.code = Code::package_pin,
                            .severity = Severity::warning,
                            .package = package,
                            .summary = fmt::format("{} {} {}", package, version->public_version().str(), rule.effect),
                            .evidence = {fmt::format("it needs {}, and {} is installed", rule.need.str(),
                                                     present ? present->str() : "none")},
                            .advice = fmt::format("install {}{} in its place", package, rule.rather.str()),
                            .remedies = {remedy::Pin{.package = package, .range = rule.rather}}});
    }
    for (const auto* each : catalog.packages.mentioning("same_version_as = ")) {
        const auto& companion = *each;
        if (companion.name != package && companion.same_version_as != package) continue;
        const auto own = environment.installed_version(companion.name);
        if (const auto leader = own ? match::unmatched_leader(companion, *own, environment) : std::nullopt)
            findings.push_back(other_version(companion, *own, *leader));
    }
    return findings;
}

std::optional<Finding> check_cuda_of_torch(const std::string& package, const Environment& environment,
                                           const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package);
    const auto* installed = environment.package(package);
    if (spec == nullptr || spec->build_label_file.empty() || installed == nullptr || !environment.has_cuda_torch() ||
        (installed->trial && installed->trial->outcome == ImportTrial::Outcome::passed)) {
        return std::nullopt;
    }
    const auto label = BuildLabel::parse(installed->build_label);
    if (!label.cuda_major ||
        match::compare(match::compatibility_of(package, *installed, catalog), environment).cuda != false) {
        return std::nullopt;
    }
    return Finding{
        .code = Code::package_pin,
        .package = package,
        .summary = fmt::format("{} needs a torch with CUDA {}, and this one has {}", environment.label_of(package),
                               label.cuda_text(), environment.torch->cuda->str()),
        .evidence = {"its import compares the two, and stops"},
        .remedies = {remedy::Reinstall{.package = package}}};
}

std::optional<Finding> check_torch_pin(const std::string& package, const Environment& environment) {
    const auto version = environment.installed_version(package);
    for (const auto& dependency : environment.dependencies) {
        if (dependency.package != "torch" || dependency.required_by != package || !version || !environment.torch ||
            environment.is_met(dependency)) {
            continue;
        }
        return Finding{
            .code = Code::package_pin,
            .severity = Severity::warning,
            .package = package,
            .summary = fmt::format("{} {} needs torch{}, and {} is installed", package, version->public_version().str(),
                                   dependency.range.str(), environment.torch->pinned_as().str()),
            .remedies = {remedy::Reinstall{.package = package}}};
    }
    return std::nullopt;
}

}  // namespace fa_doctor::diagnose
