#include <fmt/core.h>

#include "fa_doctor/diagnose/dependencies.hpp"

namespace fa_doctor::diagnose {
namespace {

Finding finding_of(const Damage& damage, const Environment& environment) {
    const auto label = environment.label_of(damage.package);
    const auto files = damage.count == 1 ? std::string("a file") : fmt::format("{} files", damage.count);
    const auto* verb = damage.count == 1 ? "is" : "are";
    const auto first = damage.files.empty() ? "" : damage.files.front();
    Finding finding{.code = Code::package_overwritten,
                    .severity = Severity::warning,
                    .package = damage.package,
                    .evidence = {damage.count == 1 ? first : "among them " + first},
                    .advice = "put its files back",
                    .remedies = {remedy::Restore{.package = damage.package}}};
    switch (damage.kind) {
        case Damage::Kind::changed:  // stripped or patched on purpose, as far as anybody can tell
            finding.severity = Severity::note;
            finding.summary = fmt::format("{} of {} {} not as installed", files, label, verb);
            break;
        case Damage::Kind::missing:
            finding.summary = fmt::format("{} of {} {} missing", files, label, verb);
            break;
        case Damage::Kind::cut_short:
            if (is_library_name(first)) finding.severity = Severity::error;
            finding.summary = fmt::format("{} of {} {} cut short", files, label, verb);
            break;
        case Damage::Kind::overwritten:
            finding.severity = Severity::error;
            finding.summary =
                fmt::format("{} has overwritten {} of {}", environment.label_of(damage.overwritten_by), files, label);
            if (!damage.lost_feature.empty()) finding.summary += ", which so loses " + damage.lost_feature;
            if (damage.overwriter_is_needed) break;
            finding.advice =
                fmt::format("remove {}, which nothing needs, and put the files back", damage.overwritten_by);
            finding.remedies.insert(finding.remedies.begin(), remedy::Remove{.package = damage.overwritten_by});
    }
    return finding;
}

/// Several packages lose their files together where a folder that they share is deleted.
Finding all_missing(const std::vector<const Damage*>& missing) {
    Finding finding{.code = Code::package_overwritten,
                    .severity = Severity::warning,
                    .package = "torch",
                    .summary = fmt::format("files of {} packages that torch needs are missing", missing.size()),
                    .advice = "put their files back"};
    Strings names;
    for (const auto* damage : missing) {
        names.push_back(damage->package);
        finding.remedies.emplace_back(remedy::Restore{.package = damage->package});
    }
    finding.evidence = {text::join(names, ", ")};
    return finding;
}

}  // namespace

Findings check_leftovers(const Environment& environment) {
    Finding finding{.code = Code::install_unfinished, .severity = Severity::warning};
    Strings lost;
    Strings names;
    for (const auto& [path, package, version] : environment.leftovers) {
        names.emplace_back(text::file_name(path));
        if (package.empty()) continue;
        if (lost.empty() || package == "torch") finding.package = package;
        lost.push_back(package + "==" + version);
    }
    if (names.empty()) return {};
    finding.evidence = {"it left " + text::shortened(text::join(names, ", "), 200) + " in site-packages"};
    finding.summary = "an installer was stopped before it had cleared up";
    finding.advice = "remove what it left";
    if (!lost.empty()) {
        finding.severity = Severity::error;
        finding.summary =
            "an installer was stopped while it replaced " + text::replace_all(text::join(lost, ", "), "==", " ");
        finding.advice = "put the same version back, and remove what it left";
        finding.remedies = {remedy::AddPackages{.requirements = lost}};
    }
    for (const auto& each : environment.leftovers) {
        // Installing the package fills its own .dist-info again.
        const std::string name(text::file_name(each.path));
        if (each.package.empty() || name.starts_with('~'))
            finding.remedies.emplace_back(remedy::Remove{.package = name, .path = each.path});
    }
    return {finding};
}

Findings check_damage(const Environment& environment, const Scope& scope) {
    Findings findings;
    std::vector<const Damage*> missing;
    for (const auto& damage : environment.damage) {
        if (damage.kind == Damage::Kind::missing && has(environment.torch_needs, damage.package)) {
            missing.push_back(&damage);
        } else if (scope.includes(damage.package) || environment.is_torch_or_its_dependency(damage.package)) {
            findings.push_back(finding_of(damage, environment));
        }
    }
    if (!missing.empty())
        findings.push_back(missing.size() == 1 ? finding_of(*missing.front(), environment) : all_missing(missing));
    return findings;
}

}  // namespace fa_doctor::diagnose
