#include "fa_doctor/install/carrying_out.hpp"

#include <list>

#include "fa_doctor/diagnose/companions.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/install/dependencies.hpp"
#include "fa_doctor/install/proof.hpp"
#include "fa_doctor/install/stage.hpp"
#include "fa_doctor/install/transaction.hpp"
#include "fa_doctor/probe/extensions.hpp"

namespace fa_doctor::install {
namespace {

/// The package as it will be once the wheel is in place.
Package package_of(const binary::WheelArchive& wheel, const Job& job) {
    const auto& folders = job.target.folders;
    // The trial tells our copy from another by this folder, so it must hold purelib too where that is not platlib.
    return {.version = Version(wheel.metadata().version),
            .location = folders.at("purelib") == folders.at("platlib") ? job.target.site() : folders.at("data"),
            .modules = probe::key_modules(wheel.metadata().name, wheel.site_paths(), job.knowledge)};
}

Findings findings_after(const std::vector<Metadata>& installed, const std::vector<Metadata>& ordered, const Job& job) {
    Findings findings;
    for (const auto& package : installed) {
        const bool was_ordered = std::ranges::count(ordered, package.name, &Metadata::name) > 0;
        append(findings, was_ordered ? diagnose::check_installed_needs(package, job.environment)
                                     : name_constraints(job.installer.constraints_on(package.name, job.environment),
                                                        Version(package.version), Severity::note));
    }
    return findings;
}

}  // namespace

Conclusion carry_out(const Prepared& prepared, const Job& job, Progress& progress) {
    std::list<binary::OpenWheel> wheels;
    Changes changes;
    std::vector<Metadata> ordered;
    std::map<std::string, Package> packages;  // to be proved
    Strings chosen;
    for (const auto& sound : prepared.wheels) {
        const auto& file = sound.file.value();
        const auto& archive = wheels.emplace_back(file.path).archive;
        ordered.push_back(sound.metadata.value_or(archive.metadata()));
        auto& change = changes.emplace_back(checked(change_of_wheel(archive, job.target), job.machine, job.target));
        change.wheel_path = file.path;
        change.origin = origin_of(sound, job.knowledge);
        packages[archive.metadata().name] = package_of(archive, job);
        chosen.push_back(archive.metadata().name);
    }
    if (prepared.kept) {
        ordered.push_back(*prepared.kept);
        packages[job.goal.package()] = *job.present();
    }
    index::verify_bundles(job.installer.find_links(), chosen, job.knowledge);
    job.installer.constraints(job.environment);  // read now, so that a bad file stops us before any change

    const auto all_work = [&] {
        Findings findings;
        for (auto& [name, package] : packages)
            append(findings, prove(name, package, job.machine, job.environment, job.policy.force, job.knowledge));
        for (const auto& sound : prepared.wheels) {
            const auto& trial = *packages.at(sound.wheel.name.package()).trial;
            if (sound.crosses && !has_severity(findings, Severity::error))
                append(findings, diagnose::check_crossing(sound.wheel, trial, job.policy.force));
        }
        append(progress.findings, findings);
        return !has_severity(findings, Severity::error);
    };
    job.installer.require_usable(job.target.user);
    Stage stage(job.machine, job.target, job.installer);
    try {
        append(changes, stage.changes_for(with_missing_needs(ordered, job.machine.distributions,
                                                             job.machine.environment, stage.fetcher(), job.installer)));
    } catch (const Unsafe& reason) {
        progress.findings.push_back(
            diagnose::unsafe_wheel(job.goal.package(), "a dependency of " + job.goal.package(), reason.what()));
        return {.kind = Conclusion::Kind::refused};
    }
    const auto overwritten = spare_other_distributions(changes, job.machine);
    if (!apply(changes, job.target, job.installer, all_work)) return {.kind = Conclusion::Kind::undone};

    std::vector<Metadata> installed;
    for (const auto& change : changes) installed.push_back(change.metadata);
    append(progress.findings, diagnose::check_overwritten(overwritten, job.knowledge));
    append(progress.findings, findings_after(installed, ordered, job));
    Conclusion conclusion{.kind = Conclusion::Kind::installed};
    for (const auto& package : installed) {
        conclusion.installed.push_back(package.name + "==" + package.version);
        (*job.environment.installed)[package.name] = package.version;
    }
    for (auto& [name, package] : packages) {
        package.missing_needs.clear();
        job.environment.packages[name] = std::move(package);
    }

    std::erase_if(job.environment.limits,
                  [&](const Limit& limit) { return limit.package == "torch" && has(chosen, limit.set_by); });
    append(progress.findings, diagnose::check_companions(job.goal.package(), job.environment, job.knowledge));
    return conclusion;
}

}  // namespace fa_doctor::install
