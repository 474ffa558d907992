#include "fa_doctor/transaction/import_test.hpp"

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/probe/extensions.hpp"
#include "fa_doctor/probe/import_trial.hpp"

namespace fa_doctor::transaction {
namespace {

Findings findings_of_trial(const std::string& name, const Package& package, const Environment& environment, bool forced,
                           const Catalog& catalog) {
    const auto& trial = *package.trial;
    auto findings = diagnose::check_trial({.package = name, .label = name + " " + package.version.str()}, trial);
    findings = explain::with_import_cause(std::move(findings), name, trial, environment, catalog);
    return diagnose::weigh_trial(std::move(findings), trial, forced);
}

bool has_own_trial(const std::string& name, const Environment& environment) {
    return environment.torch &&
           (name == "torch" || (environment.packages.contains(name) && !has(TransformerEngine::parts(), name)));
}

/// None for a package that is absent, or has no module.
Strings modules_of(const std::string& name, const probe::Machine& machine, const Environment& environment,
                   const Catalog& catalog) {
    const auto* distribution = probe::find_distribution(machine.distributions, name);
    if (distribution == nullptr) return {};
    if (has(TransformerEngine::parts(), name)) {
        const bool has_extension = environment.transformer_engine && environment.transformer_engine->torch_extension;
        return {"torch", has_extension ? "transformer_engine.pytorch" : "transformer_engine.common"};
    }
    const auto files = distribution->files();
    auto modules = top_level_modules(files).empty() ? Strings() : probe::key_modules(name, files, catalog);
    std::erase_if(modules, [](const std::string& module) { return module.starts_with("__editable__"); });
    return modules;
}

/// The package whose import shows that this one works.
std::string proved_by(const std::string& name, const Environment& environment) {
    if (has(TransformerEngine::parts(), name)) return "transformer-engine";
    return environment.is_torch_or_its_dependency(name) && name != "triton" ? "torch" : name;
}

/// The findings of each package that has a module. The ordinary ones share one interpreter, and so one import of
/// torch; only if that fails does each get its own.
std::vector<std::pair<std::string, Findings>> test_all(const Strings& names, const probe::Machine& machine,
                                                       Environment& environment, bool forced, const Catalog& catalog) {
    Strings ordinary;
    Package together;
    for (const auto& name : names) {
        const auto modules =
            has_own_trial(name, environment) ? Strings() : modules_of(name, machine, environment, catalog);
        if (!modules.empty()) ordinary.push_back(name);
        append(together.modules, modules);
    }
    const bool all_pass =
        ordinary.size() > 1 &&
        probe::run_plain_import(environment, text::shortened(text::join(ordinary, ", "), 200), together).outcome ==
            ImportTrial::Outcome::passed;
    std::vector<std::pair<std::string, Findings>> results;
    for (const auto& name : names) {
        if (!has(ordinary, name) && !has_own_trial(name, environment)) continue;
        results.emplace_back(name, all_pass && has(ordinary, name)
                                       ? Findings()
                                       : test_import(name, machine, environment, forced, catalog));
    }
    return results;
}

}  // namespace

Findings test_import(const std::string& name, const probe::Machine& machine, Environment& environment, bool forced,
                     const Catalog& catalog) {
    if (has_own_trial(name, environment)) {
        Package torch{.version = environment.torch->version};
        auto& package = name == "torch" ? torch : environment.packages[name];
        package.trial = probe::run_import_trial(machine, environment, name, package, catalog);
        return findings_of_trial(name, package, environment, forced, catalog);
    }
    Package package{.version = environment.installed_version(name).value_or(Version("0")),
                    .modules = modules_of(name, machine, environment, catalog)};
    if (package.modules.empty()) return {};
    package.trial = probe::run_plain_import(environment, name, package);
    return findings_of_trial(name, package, environment, forced, catalog);
}

ImportTest::ImportTest(Strings must_work, Strings requested, const Strings& touched, const probe::Machine& before,
                       const Environment& environment, const Catalog& catalog)
    : catalog_(catalog), may_fail_(std::move(requested)) {
    Strings affected;
    const bool changes_torch = has(touched, "torch");
    for (const auto& name : touched) {
        if (proved_by(name, environment) == "torch") must_work.push_back(name);
        if (environment.installed_version(name) && !changes_torch) affected.push_back(name);
    }
    for (const auto& dependency : environment.dependencies) {
        if (dependency.in_binary && has(touched, dependency.package) && !environment.is_met(dependency))
            must_work.push_back(dependency.required_by);
    }
    for (const auto& dependency :
         dependencies_among(probe::visible_metadata(before.distributions), environment.marker_values())) {
        if (has(touched, dependency.package)) affected.push_back(dependency.required_by);
    }
    for (const auto& [name, package] : environment.packages) {
        if (changes_torch && name != "triton") affected.push_back(name);
    }
    for (const auto& name : must_work) add_once(must_work_, proved_by(name, environment));

    Strings uncertain;
    for (const auto& name : affected) {
        if (!has(must_work_, proved_by(name, environment))) add_once(uncertain, proved_by(name, environment));
    }
    auto unchanged = environment;
    for (const auto& [name, findings] : test_all(uncertain, before, unchanged, true, catalog))
        add_once(has_severity(findings, Severity::error) ? may_fail_ : must_work_, name);
    std::ranges::stable_partition(must_work_, [](const std::string& name) { return name == "torch"; });
}

ImportTest::Outcome ImportTest::run(const probe::Machine& after, Environment& environment, bool forced) const {
    auto names = must_work_;
    for (const auto& name : may_fail_) add_once(names, name);
    Outcome outcome;
    for (const auto& [name, findings] : test_all(names, after, environment, forced, catalog_)) {
        const bool fails = has_severity(findings, Severity::error);
        append(outcome.findings, has(must_work_, name) ? findings : errors_as_warnings(findings));
        if (!fails) outcome.imported.push_back(name);
        if (!fails || !has(must_work_, name)) continue;
        outcome.culprit = name;
        break;
    }
    return outcome;
}

}  // namespace fa_doctor::transaction
