#include <fmt/core.h>

#include <set>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/search_paths.hpp"

namespace fa_doctor::diagnose {
namespace {

void advise_on_search_path(Finding& finding, const Shadow& shadow, const Environment& environment) {
    if (shadow.via == "PYTHONPATH") {
        finding.advice = "take its folder off PYTHONPATH";
        finding.remedies = {
            without_folder("PYTHONPATH", environment.host.value_or(Host()).python_path, shadow.folder())};
    } else if (!shadow.via.empty()) {
        finding.advice = fmt::format("take {} out of {}", shadow.folder(), shadow.via);
    } else if (shadow.kind == Shadow::Kind::other_install && text::contains(shadow.path, "/.local/lib/")) {
        finding.advice = "keep the user's own site-packages out of this environment";
        finding.remedies = {remedy::set("PYTHONNOUSERSITE", "1")};
    } else {
        finding.advice = "remove or rename that copy, or take its folder off Python's path";
    }
}

Finding finding_of(const Shadow& shadow, const Environment& environment) {
    Finding finding{.code = Code::package_shadowed, .severity = Severity::warning, .package = shadow.package};
    if (shadow.kind == Shadow::Kind::stale_metadata) {
        finding.summary =
            fmt::format("two sets of metadata claim {}, so an installer may believe the wrong one", shadow.package);
        finding.evidence = {"the files fit " + shadow.hidden, shadow.path + " is left over"};
        finding.advice = "remove the leftover; uninstalling would take the other one's files with it";
        finding.remedies = {remedy::run(Command::Tool::program, {"rm", "-r", shadow.path})};
        return finding;
    }
    const auto which = shadow.hidden.empty() ? fmt::format("a {} that no installer put there", shadow.package)
                                             : fmt::format("another {} than the installed one", shadow.package);
    finding.evidence = {shadow.hidden.empty() ? shadow.path + " would also hide one that is installed later"
                                              : fmt::format("{} comes before {}", shadow.path, shadow.hidden)};
    if (shadow.kind == Shadow::Kind::working_folder) {
        finding.summary = "started in this folder, Python imports " + which;
        finding.advice = "rename it or start Python in another folder, unless that copy is the one you mean";
    } else {
        finding.summary = "Python imports " + which;
        advise_on_search_path(finding, shadow, environment);
    }
    return finding;
}

}  // namespace

Findings check_shadows(const Environment& environment, const Scope& scope, const Catalog& catalog) {
    Findings findings;
    std::set<std::pair<std::string, std::string>> told;  // a package and a folder; one checkout hides several modules
    for (const auto& shadow : environment.shadows) {
        if (!scope.cares_about(shadow.package, catalog) || !told.emplace(shadow.package, shadow.folder()).second) {
            continue;
        }
        auto& finding = findings.emplace_back(finding_of(shadow, environment));
        // The other copy may work. But a package that is required cannot be vouched for, nor a torch that is no torch.
        const bool is_fatal = has(scope.required, shadow.package) || (shadow.package == "torch" && !environment.torch);
        if (shadow.kind == Shadow::Kind::search_path && is_fatal) finding.severity = Severity::error;
    }
    return findings;
}

}  // namespace fa_doctor::diagnose
