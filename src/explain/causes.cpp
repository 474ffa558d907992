#include "fa_doctor/explain/causes.hpp"

#include "fa_doctor/diagnose/root_causes.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/explain/explain.hpp"

namespace fa_doctor::explain {
namespace {

std::optional<Finding> cause_of(const ImportTrial& trial, const Environment& environment, const Catalog& catalog) {
    auto causes =
        trial.outcome == ImportTrial::Outcome::failed ? causes_in(trial.detail, environment, catalog) : Findings();
    return causes.empty() ? std::nullopt : std::optional(std::move(causes.front()));
}

/// Whether a remedy replaces an installed extension's build, which needs no search.
bool replaces_build(const Remedy& each, const Environment& environment, const Catalog& catalog) {
    const auto* reinstall = std::get_if<remedy::Reinstall>(&each);
    return reinstall != nullptr && environment.installed_version(reinstall->package) &&
           catalog.packages.has_wheels(reinstall->package);
}

/// `bare` only says that it fails.
Finding with_cause(const Finding& bare, const std::string& package, const ImportTrial& trial,
                   const Environment& environment, const Catalog& catalog) {
    const auto& failure = trial.failure;
    if (failure && !failure->variable.empty()) return diagnose::bad_variable(package, trial);
    const auto cause = cause_of(trial, environment, catalog);
    const bool may_search = is_curable(trial, environment, catalog);
    const auto is_build = [&](const Remedy& each) { return replaces_build(each, environment, catalog); };
    const bool is_of_build = cause && std::ranges::any_of(cause->remedies, is_build);
    const bool is_skew = may_search && failure->missing && (!failure->owner.empty() || !is_of_build);
    // A signature's guess says no more than that the import fails.
    const bool says_more =
        cause && (!failure || cause->code != Code::import_failed || is_of_build || (!may_search && !package.empty()));
    auto finding = is_skew ? diagnose::version_skew(*failure, environment) : says_more ? *cause : bare;
    if (failure && (is_skew || says_more)) {
        if (!finding.evidence.empty()) finding.evidence.erase(finding.evidence.begin());
        finding.evidence.insert(finding.evidence.begin(), diagnose::failure_in_words(package, trial));
    }
    if (!may_search || (is_of_build && !is_skew)) return finding;
    if (finding.code == Code::command_failed) {
        finding.code = Code::import_failed;
        finding.package = failure->owner;
        finding.summary = "the program fails in " + environment.label_of(failure->owner);
    }
    if (!is_skew) finding.advice = "find the nearest releases that go together";
    finding.remedies = {remedy::Search{.upgrade = stated_upgrade(trial, environment, catalog)}};
    return finding;
}

}  // namespace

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

bool is_curable(const ImportTrial& trial, const Environment& environment, const Catalog& catalog) {
    if (!trial.failure) return false;
    const auto& failure = *trial.failure;
    if (!failure.variable.empty() || std::ranges::count(environment.shadows, failure.culprit, &Shadow::package) > 0)
        return false;
    if (!failure.culprit.empty() || (failure.missing && !failure.owner.empty())) return true;
    const auto cause = cause_of(trial, environment, catalog);
    const bool is_of_versions = cause && has(std::array{Code::package_pin, Code::package_conflict, Code::abi_numpy,
                                                        Code::package_not_installed},
                                             cause->code);
    // These may be of the packages' versions, where a package raised them as it was imported.
    const bool is_open = !cause || has(std::array{Code::import_failed, Code::abi_torch_version, Code::abi_cxx11,
                                                  Code::abi_cuda_major, Code::package_overwritten},
                                       cause->code);
    const bool is_of_import = failure.is_in_import || text::contains(text::before(failure.message, ":"), "ImportError");
    return is_of_versions || (is_open && (failure.missing || !failure.optional_needs.empty() ||
                                          (is_of_import && !failure.owner.empty())));
}

std::vector<Requirement> stated_requirements(const ImportTrial& trial, const Environment& environment,
                                             const Catalog& catalog) {
    auto requirements = trial.failure ? trial.failure->optional_needs : std::vector<Requirement>();
    const auto cause = cause_of(trial, {.torch = environment.torch}, catalog);
    for (const auto& each : cause ? cause->remedies : Remedies()) {
        // A message may name any package, so only one that is installed is moved on its word.
        if (const auto* pin = std::get_if<remedy::Pin>(&each);
            pin != nullptr && environment.installed_version(pin->package))
            requirements.push_back({.name = pin->package, .specifier = pin->range});
        if (const auto* install = std::get_if<remedy::Install>(&each))
            requirements.push_back({.name = install->package});
        const auto* add = std::get_if<remedy::AddPackages>(&each);
        for (const auto& written : add != nullptr ? add->requirements : Strings())
            requirements.push_back(Requirement::parse(written).value());
    }
    return requirements;
}

std::string stated_upgrade(const ImportTrial& trial, const Environment& environment, const Catalog& catalog) {
    const auto cause = trial.failure && !trial.failure->missing ? cause_of(trial, environment, catalog) : std::nullopt;
    for (const auto& each : cause ? cause->remedies : Remedies()) {
        if (const auto* manual = std::get_if<remedy::Manual>(&each); manual != nullptr && !manual->upgrade.empty())
            return manual->upgrade;
    }
    return "";
}

Findings findings_of(const TriedImport& tried, const Environment& environment, const Catalog& catalog) {
    const auto& package = tried.target.package;
    if (auto cause = diagnose::trace_import(package, tried.trial, environment, catalog)) return {std::move(*cause)};
    auto findings = diagnose::check_trial({.package = package, .label = environment.label_of(package)}, tried.trial);
    if (!tried.trial.has_failed()) return findings;
    if (package.empty()) findings = {diagnose::not_the_environments(tried.trial)};
    return {with_cause(findings.front(), package, tried.trial, environment, catalog)};
}

Findings with_import_causes(Findings findings, const Environment& environment, const Catalog& catalog) {
    Findings causes;
    for (const auto& [name, package] : environment.packages) {
        const auto bare = std::ranges::find_if(findings, [&package = name](const Finding& each) {
            return each.code == Code::import_failed && each.package == package;
        });
        if (!package.trial || !package.trial->has_failed() || bare == findings.end()) continue;
        causes.push_back(with_cause(*bare, name, *package.trial, environment, catalog));
        findings.erase(bare);
    }
    for (const auto& tried : environment.imports) {
        const bool is_told = tried.target.modules.empty() && environment.package(tried.target.package) != nullptr;
        // What fails only since torch or an extension does not load has no fault of its own.
        const auto& failure = tried.trial.failure;
        const auto explains_it = [&](const Finding& each) {
            const auto* owner = environment.package(failure->owner);
            const bool is_torch =
                failure->owner == "torch" || (failure->missing && failure->missing->module == "torch");
            return each.severity == Severity::error &&
                   (is_torch ? !environment.torch || environment.torch->failure
                             : each.package == failure->owner && owner != nullptr && owner->loads() == false);
        };
        if (!is_told && !(failure && std::ranges::any_of(findings, explains_it)))
            append(causes, findings_of(tried, environment, catalog));
    }
    for (auto& cause : causes) {
        const auto same = std::ranges::find_if(
            findings,
            [&](const Finding& each) {  // A package can lack several names, but has each other fault only once.
                const bool is_single = each.package == cause.package && each.severity == Severity::error &&
                                       !has(std::array{Code::package_pin, Code::package_not_installed,
                                                       Code::abi_torch_version, Code::import_failed},
                                            cause.code);
                return each.code == cause.code && (is_single || each.summary == cause.summary);
            });
        if (same == findings.end()) {
            findings.push_back(std::move(cause));
        } else if (same->severity < cause.severity) {
            *same = std::move(cause);
        } else if (cause.severity == Severity::error && !cause.evidence.empty() &&
                   !has(same->evidence, cause.evidence.front())) {
            same->evidence.emplace_back(text::before(cause.evidence.front(), ":"));
        }
    }
    return findings;
}

}  // namespace fa_doctor::explain
