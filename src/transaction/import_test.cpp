#include "fa_doctor/transaction/import_test.hpp"

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/probe/import_trial.hpp"

namespace fa_doctor::transaction {
namespace {

/// The package whose import shows that this one works.
ImportTarget proved_by(const std::string& name, const Environment& environment, const Catalog& catalog) {
    const bool is_of_torch = environment.is_torch_or_its_dependency(name) && catalog.packages.find(name) == nullptr;
    return {.package = is_of_torch ? "torch" : catalog.packages.whole_of(name)};
}

}  // namespace

Findings weigh_import(const TriedImport& tried, const Environment& environment, bool forced, const Catalog& catalog) {
    return diagnose::weigh_trial(explain::findings_of(tried, environment, catalog), tried.trial, forced);
}

Findings warn_of_import(const TriedImport& tried, const Environment& environment, const Catalog& catalog) {
    return errors_as_warnings(weigh_import(tried, environment, false, catalog));
}

ImportTest::ImportTest(Strings must_work, const Strings& requested, const Strings& touched, const Strings& own,
                       const probe::Machine& before, const Environment& environment, std::vector<TriedImport>& known,
                       const Catalog& catalog)
    : catalog_(catalog) {
    Strings affected;
    const bool changes_torch = has(touched, "torch");
    for (const auto& name : touched) {
        if (proved_by(name, environment, catalog).package == "torch") must_work.push_back(name);
        if (environment.installed_version(name) && !changes_torch) affected.push_back(name);
    }
    for (const auto& dependency : environment.dependencies) {
        if (dependency.in_binary && has(touched, dependency.package) && !environment.is_met(dependency))
            must_work.push_back(dependency.required_by);
    }
    for (const auto& dependency : before.needs) {
        if (has(touched, dependency.package)) affected.push_back(dependency.required_by);
    }
    for (const auto& [name, package] : environment.packages) {
        if (changes_torch && name != "triton") affected.push_back(name);
    }
    const auto is_own = [&](const std::string& name) { return has(own, name); };
    std::erase_if(must_work, is_own);
    std::erase_if(affected, is_own);
    for (const auto& name : must_work) add_once(must_work_, proved_by(name, environment, catalog));

    std::vector<ImportTarget> uncertain;
    for (const auto& name : affected) {
        const auto target = proved_by(name, environment, catalog);
        if (!has(must_work_, target) && std::ranges::count(known, target, &TriedImport::target) == 0)
            add_once(uncertain, target);
    }
    // A kernel that fails for no known reason is held against the copy that it replaces.
    for (const auto& target : before.environment.has_gpu() ? must_work_ : std::vector<ImportTarget>()) {
        const auto* package = environment.package(target.package);
        if (package != nullptr && package->loads() == true &&
            std::ranges::count(known, target, &TriedImport::target) == 0)
            add_once(uncertain, target);
    }
    auto unchanged = environment;
    append(known, probe::run_imports(uncertain, before, unchanged, catalog));
    for (const auto& name : requested) {
        if (!is_own(name)) add_once(may_fail_, {.package = name});
    }
    for (const auto& tried : known) {
        const bool worked = !has_severity(weigh_import(tried, unchanged, false, catalog), Severity::error);
        add_once(worked ? must_work_ : may_fail_, tried.target);
        if (tried.trial.kernel == ImportTrial::Kernel::passed) kernels_that_ran_.push_back(tried.target);
    }
    std::ranges::stable_partition(must_work_, [](const ImportTarget& each) { return each.package == "torch"; });
}

ImportTest::Outcome ImportTest::run(const probe::Machine& after, Environment& environment, bool forced,
                                    const std::vector<ImportTarget>& more) const {
    auto targets = must_work_;
    for (const auto& target : may_fail_) add_once(targets, target);
    for (const auto& target : more) add_once(targets, target);
    std::vector<ImportTarget> untried;
    std::ranges::copy_if(targets, std::back_inserter(untried), [&](const ImportTarget& each) {
        return std::ranges::count(environment.imports, each, &TriedImport::target) == 0;
    });
    probe::run_imports(untried, after, environment, catalog_);
    Outcome outcome;
    for (const auto& target : targets) {
        const auto tried = std::ranges::find(environment.imports, target, &TriedImport::target);
        if (tried == environment.imports.end()) continue;
        tried->trial.kernel_ran_before = has(kernels_that_ran_, target);
        const auto findings = has(must_work_, target) ? weigh_import(*tried, environment, forced, catalog_)
                                                      : warn_of_import(*tried, environment, catalog_);
        append(outcome.findings, findings);
        if (!has_severity(findings, Severity::error)) continue;
        outcome.findings = diagnose::without_search(std::move(outcome.findings));
        outcome.culprit = target.package;
        outcome.broken = tried->trial;
        break;
    }
    return outcome;
}

}  // namespace fa_doctor::transaction
