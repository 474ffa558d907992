#include "fa_doctor/explain/causes.hpp"

#include "fa_doctor/explain/explain.hpp"

namespace fa_doctor::explain {

Findings causes_in(std::string_view output, const Environment& environment, const Catalog& catalog) {
    const LogCatalog tables(catalog);
    LogReader reader(tables);
    reader.feed(output);
    auto findings = reader.finish(environment).findings;
    std::erase_if(findings, [](const Finding& finding) { return finding.severity != Severity::error; });
    for (auto& finding : findings) finding.sighting.reset();
    return findings;
}

Findings installer_causes(std::string_view output, const Environment& environment, const Catalog& catalog) {
    auto causes = causes_in(output, environment, catalog);
    std::erase_if(causes, [](const Finding& cause) { return cause.code == Code::wheel_not_found; });
    return causes;
}

Findings with_import_cause(Findings findings, const std::string& package, const ImportTrial& trial,
                           const Environment& environment, const Catalog& catalog) {
    if (trial.outcome != ImportTrial::Outcome::failed) return findings;
    for (auto& finding : findings) {
        if (finding.code != Code::import_failed || finding.package != package) continue;
        if (auto causes = causes_in(trial.detail, environment, catalog); !causes.empty()) {
            finding = std::move(causes.front());
        }
    }
    return findings;
}

Findings with_import_causes(Findings findings, const Environment& environment, const Catalog& catalog) {
    for (const auto& [name, package] : environment.packages) {
        if (package.trial) {
            findings = with_import_cause(std::move(findings), name, *package.trial, environment, catalog);
        }
    }
    return findings;
}

}  // namespace fa_doctor::explain
