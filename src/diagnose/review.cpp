#include "fa_doctor/diagnose/review.hpp"

#include <array>

#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/diagnose/source_build.hpp"

namespace fa_doctor::diagnose {

Findings check_coverage(const Environment& environment, Provenance provenance, const Scope& scope,
                        const Catalog& catalog) {
    auto packages = scope.asked_for();
    const auto* matched = scope.wheel_package(catalog);
    if (provenance == Provenance::described) {
        // Whether a wheel fits can be told of a described machine too.
        std::erase_if(packages, [&](const std::string& name) {
            return catalog.packages.has_wheels(name) && !has(scope.required, name);
        });
    } else {
        if (matched != nullptr) add_once(packages, matched->name);
        std::erase_if(packages, [&](const std::string& name) {
            return !environment.installed_version(name) || environment.package(name) != nullptr;
        });
    }
    if (packages.empty()) return {};
    const auto* why = provenance == Provenance::described
                          ? "the machine is only described, so nothing is known of its packages or its compiler"
                      : provenance == Provenance::probed
                          ? "the facts stated differ from those probed, so its files were not checked against them"
                          : "the saved report did not look into it, or the facts stated differ from it";
    const bool required =
        std::ranges::any_of(packages, [&](const std::string& name) { return has(scope.required, name); });
    return {{.code = Code::probe_skipped,
             .severity = required ? Severity::error : Severity::warning,
             .package = packages.front(),
             .summary = text::join(packages, ", ") + " could not be checked in full",
             .evidence = {why}}};
}

bool works_everywhere(const std::vector<Environment>& nodes, const std::string& package, const Catalog& catalog) {
    return std::ranges::all_of(nodes, [&](const Environment& node) {
        const auto* spec = catalog.packages.find_installed(package, node);
        return match::can_match(node, package, catalog) && works(node, package, catalog) &&
               (spec == nullptr || !has_unsupported_gpu(node, *spec));
    });
}

Findings with_need_of_wheel(Findings findings, const match::MatchResult& choice, const std::vector<Environment>& nodes,
                            const Catalog& catalog) {
    const auto& package = choice.query.package();
    if (works_everywhere(nodes, package, catalog)) {
        if (auto differences = compare_nodes(nodes, Severity::note)) findings.push_back(std::move(*differences));
        return findings;
    }
    const auto* spec = catalog.packages.find(package);
    if (!choice.chosen && spec != nullptr && spec->installer_fallback) return findings;
    const auto of_choice = check_choice(choice, nodes, catalog);
    for (auto& finding : findings) {
        // The finding that no wheel fits has the same fix.
        if (finding.code == Code::package_not_installed && finding.package == package &&
            finding.severity == Severity::note && has_code(of_choice, Code::wheel_not_found))
            finding.remedies.clear();
    }
    append(findings, of_choice);
    const auto& node = nodes.front();
    if (choice.chosen || !choice.matchable ||
        source_build_obstacle(node, choice.query.requirement, choice.listed, catalog)) {
        return findings;
    }
    for (auto& fault : check_own_build(node, package, {}, Severity::note, catalog)) {
        if (!has_code(findings, fault.code)) findings.push_back(std::move(fault));
    }
    return findings;
}

bool is_all_clear(const Findings& findings, const std::vector<Environment>& nodes, const std::string& package,
                  const Catalog& catalog) {
    const auto casts_doubt = [&](const Finding& finding) {
        return finding.severity == Severity::error ||
               (finding.package == package &&
                has(std::array{Code::package_shadowed, Code::package_pin, Code::package_not_installed,
                               Code::package_overwritten, Code::lib_missing},
                    finding.code) &&
                finding.severity == Severity::warning);
    };
    if (std::ranges::any_of(findings, casts_doubt) || !works_everywhere(nodes, package, catalog)) return false;
    const auto& installed = *nodes.front().package(package);
    return installed.loads().has_value() || !catalog.packages.find(package)->is_default;
}

Findings check_prerequisites_for_choice(const match::MatchResult& choice, const std::vector<Environment>& nodes,
                                        const Catalog& catalog) {
    const Scope scope{.named = {choice.query.package()}};
    auto findings =
        on_each_node(nodes, [&](const Environment& node) { return check_prerequisites(node, scope, catalog); });
    return choice.chosen ? errors_as_warnings(std::move(findings)) : findings;
}

}  // namespace fa_doctor::diagnose
