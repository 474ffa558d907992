#include "fa_doctor/install/preparation.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/companions.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/install/build.hpp"
#include "fa_doctor/install/projects.hpp"
#include "fa_doctor/install/proof.hpp"
#include "fa_doctor/install/transaction.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/plan/installing.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::install {
namespace {

class Preparation {
public:
    Preparation(const Job& job, Progress& progress)
        : job_(job), policy_(job.policy), package_(job.goal.package()), progress_(progress) {}

    Prepared for_goal(Keeping keeping) {
        if (!passes(copies_in_front())) return {};
        const bool may_stay = keeping == Keeping::if_it_works && !policy_.reinstall && present_meets_goal() &&
                              diagnose::works(job_.environment, package_, job_.knowledge);
        // One that works, but asks for another torch or lacks a companion, stays only if no other version fits better.
        const bool is_misplaced = !job_.goal.wheel && !job_.goal.from_source &&
                                  !job_.knowledge.packages.is_always_checked(package_) &&
                                  std::ranges::count(unmet_pins_and_companions(), package_, &Finding::package) > 0;
        if (may_stay && !policy_.upgrade && !is_misplaced) {
            if (auto kept = keep_present()) return *kept;
        }
        if (job_.goal.from_source) return for_source();
        if (job_.goal.wheel) return for_named(*job_.goal.wheel);
        return for_best_wheel(!may_stay         ? Replace::always
                              : is_misplaced    ? Replace::by_another_version
                              : policy_.upgrade ? Replace::by_newer
                                                : Replace::always);
    }

    Prepared for_named(const Wheel& wheel) {
        if (!may_replace()) return {};
        const auto severity = policy_.force ? Severity::warning : Severity::error;
        if (!passes(name_constraints(job_.installer.constraints_on(wheel.name.package(), job_.environment),
                                     wheel.name.version, severity))) {
            return {};
        }
        const auto vetted = vetter().vet(wheel);
        if (!passes(vetted.findings)) return {};
        const match::Verdict verdict{.wheel = wheel,
                                     .broken_limits = match::limits_broken_by(wheel, job_.environment, job_.knowledge)};
        append(progress_.findings, diagnose::check_limits_of_choice(verdict, {}, job_.knowledge));
        return for_vetted(verdict, vetted, job_.goal.from_source ? "it was compiled here" : "it was asked for");
    }

private:
    /// When the installed copy gives way to the best wheel.
    enum class Replace { always, by_newer, by_another_version };

    /// What the installed copy asks of torch and of its companions, and does not get.
    Findings unmet_pins_and_companions() const {
        auto findings = diagnose::check_companions(package_, job_.environment, job_.knowledge);
        if (auto pin = diagnose::check_torch_pin(package_, job_.environment)) findings.push_back(std::move(*pin));
        return findings;
    }

    /// Reports the findings, and says whether they let the install go on.
    bool passes(const Findings& findings) {
        append(progress_.findings, findings);
        return !has_severity(findings, Severity::error);
    }

    Prepared planned(Prepared prepared) {
        prepared.conclusion.kind = Conclusion::Kind::planned;
        prepared.conclusion.package = package_;
        prepared.conclusion.site = job_.target.site();
        progress_.plan = prepared.plan;
        return prepared;
    }

    Vetter vetter() const {
        return {.machine = &job_.machine,
                .environment = job_.environment,
                .knowledge = job_.knowledge,
                .downloads = job_.downloads,
                .extent = policy_.dry_run ? Vetter::Extent::no_download : Vetter::Extent::whole,
                .forced = policy_.force};
    }

    const probe::Distribution& present_distribution() const {
        return *probe::find_distribution(job_.machine.distributions, package_);
    }

    /// The copies that would hide a new one. The installed copy is not among them, even if it lies in another folder:
    /// it may be good enough to keep, and if it is not, `apply` refuses.
    Findings copies_in_front() const {
        const auto* spec = job_.knowledge.packages.find(package_);
        auto modules = job_.present() != nullptr ? job_.present()->modules : Strings();
        if (spec != nullptr && !spec->modules.empty()) add_once(modules, spec->top_module());
        auto copies = probe::find_earlier_copies(package_, modules, job_.target.site(), *job_.machine.interpreter);
        std::erase_if(copies, [&](const Shadow& copy) {
            return job_.present() != nullptr && copy.folder() == job_.present()->location;
        });
        return diagnose::check_copies_in_front(package_, copies, job_.environment, job_.knowledge);
    }

    bool present_meets_goal() const {
        const auto& goal = job_.goal;
        if (job_.present() == nullptr || job_.present()->shadowed || !goal.source_path.empty()) return false;
        if (!goal.wheel) return goal.query.requirement.specifier.contains(job_.present()->version);
        return is_installed_from(present_distribution(), *goal.wheel);
    }

    /// Nothing where the installed copy turns out not to work.
    std::optional<Prepared> keep_present() {
        const auto metadata = match::with_all_needs(present_distribution().metadata, job_.goal.query.requirement.extras,
                                                    job_.environment, job_.knowledge);
        Prepared prepared{
            .conclusion = {.kind = Conclusion::Kind::kept, .package = package_, .version = metadata.version},
            .kept = metadata};
        if (!job_.environment.missing_needs(metadata).empty()) {
            if (!policy_.dry_run) {
                require_changeable(job_.target, *job_.environment.python, policy_.break_system_packages);
            }
            return with_needs(std::move(prepared), metadata);
        }
        auto present = *job_.present();
        const auto findings = prove(package_, present, job_.machine, job_.environment, policy_.force, job_.knowledge);
        if (has_severity(findings, Severity::error)) {
            sys::log_info("The installed copy will be replaced: " + findings.front().summary);
            return std::nullopt;
        }
        append(progress_.findings, findings);
        append(progress_.findings, unmet_pins_and_companions());
        append(progress_.findings, diagnose::check_shadows(job_.environment, {.named = {package_}}, job_.knowledge));
        return prepared;
    }

    bool may_replace() {
        require_changeable(job_.target, *job_.environment.python, policy_.break_system_packages);
        const auto* present = job_.present();
        const bool is_condas = present != nullptr && present->installer == "conda" &&
                               sys::real_path(present->location) == job_.target.site();
        return !is_condas || policy_.force || passes({diagnose::owned_by_conda(package_)});
    }

    /// Drops the wheels that the user's constraints rule out, and names those constraints.
    Findings keep_to_constraints(match::Ranking& ranking) const {
        if (ranking.fitting.empty()) return {};
        const auto constraints = job_.installer.constraints_on(package_, job_.environment);
        const auto is_ruled_out = [&](const match::Verdict& verdict) {
            return !allows(constraints, verdict.wheel.name.version);
        };
        const auto best = ranking.fitting.front().wheel.name.version;
        std::erase_if(ranking.fitting, is_ruled_out);
        if (ranking.newer_community_build && is_ruled_out(*ranking.newer_community_build)) {
            ranking.newer_community_build.reset();
        }
        return name_constraints(constraints, best, ranking.fitting.empty() ? Severity::error : Severity::note);
    }

    Prepared for_best_wheel(Replace replace) {
        const std::vector nodes{job_.environment};
        auto choice = match::choose(job_.wheels, nodes, job_.goal.query, job_.knowledge);
        auto findings = diagnose::check_search(choice, nodes, job_.knowledge);
        const bool some_wheel_fits = choice.chosen.has_value();
        auto& fitting = choice.ranking.fitting;
        append(findings, keep_to_constraints(choice.ranking));
        if (replace != Replace::always) {
            const auto is_no_better = [&](const match::Verdict& verdict) {
                const auto order = verdict.wheel.name.version.compare_public(job_.present()->version);
                return verdict.is_last_resort() || (replace == Replace::by_newer ? order <= 0 : order == 0);
            };
            if (!fitting.empty() && !is_no_better(fitting.front())) {
                std::erase_if(fitting, is_no_better);  // an upgrade never falls back to an older one
            } else if (auto kept = keep_present()) {
                append(progress_.findings, errors_as_warnings(findings));
                return *kept;
            }
        }
        append(progress_.findings, findings);
        if (fitting.empty() && some_wheel_fits) {
            return {};  // the constraints are at fault, and no other torch would help
        }
        if (!fitting.empty()) choice.chosen = fitting.front();
        auto& reported = progress_.choice.emplace(std::move(choice));
        if (!reported.chosen || !may_replace()) return {};

        const auto vetted = vetter().first_sound(reported);
        append(progress_.findings, vetted.findings);
        if (!reported.chosen) return {};
        // Looking inside has settled the doubts that the name raised.
        if (!vetted.file || !reported.chosen->profile.last_resort.empty())
            append(progress_.findings, diagnose::check_doubts(*reported.chosen, job_.environment));
        append(progress_.findings,
               diagnose::check_limits_of_choice(*reported.chosen, reported.ranking.held_back, job_.knowledge));
        return for_vetted(*reported.chosen, vetted, "it is the best wheel that fits");
    }

    Prepared for_vetted(const match::Verdict& verdict, const Vetted& vetted, const std::string& why) {
        append(progress_.findings, check_project(verdict.wheel, job_.environment, job_.knowledge));
        const auto sound = sound_wheel(verdict, vetted, job_.goal.query.requirement.extras, why, vetter());
        return with_needs({.conclusion = {.wheel = verdict.wheel.name.filename()}, .wheels = {sound}}, sound.metadata);
    }

    /// Adds the wheels that the package needs, and makes the plan.
    Prepared with_needs(Prepared prepared, const std::optional<Metadata>& metadata) {
        Findings findings;
        if (metadata)
            append(prepared.wheels,
                   choose_needed_wheels(*metadata, job_.wheels, {job_.environment}, vetter(), findings));
        if (!passes(findings) ||
            !std::ranges::all_of(prepared.wheels, [&](const SoundWheel& each) { return is_safe(each); }))
            return {};
        std::vector<plan::PlannedWheel> wheels;
        auto packages = prepared.kept ? std::vector{*prepared.kept} : std::vector<Metadata>();
        for (const auto& sound : prepared.wheels) {
            wheels.push_back({.wheel = sound.wheel, .why = sound.why});
            if (sound.metadata) packages.push_back(*sound.metadata);
        }
        prepared.plan = plan::wheels_plan(wheels, packages, job_.environment);
        return planned(std::move(prepared));
    }

    bool is_safe(const SoundWheel& sound) {
        if (!sound.file) return true;
        try {
            require_safe(binary::OpenWheel(sound.file->path).archive, job_.machine, job_.target);
        } catch (const Unsafe& reason) {
            return passes(
                {diagnose::unsafe_wheel(sound.wheel.name.package(), sound.wheel.name.filename(), reason.what())});
        }
        return true;
    }

    Prepared for_source() {
        if (job_.environment.capabilities().empty()) {
            throw usage_error("no GPU is visible, so say which to compile for, as in --gpu A100");
        }
        const auto severity = policy_.force ? Severity::warning : Severity::error;
        if (!passes(diagnose::check_source_build(job_.environment, package_, severity, job_.knowledge)) ||
            !may_replace()) {
            return {};
        }
        auto source = job_.goal.source_path;
        if (source.empty()) {
            source = narrowed(match::without_clashing_versions(job_.goal.query.requirement, job_.environment,
                                                               job_.knowledge),
                              job_.installer.constraints_on(package_, job_.environment))
                         .str();
        }
        return planned(
            {.plan = plan::build_plan(package_, source, job_.environment, job_.knowledge), .source = source});
    }

    const Job& job_;
    const Policy& policy_;
    const std::string& package_;
    Progress& progress_;
};

}  // namespace

Prepared prepare(const Job& job, Keeping keeping, Progress& progress) {
    progress.plan.reset();
    return Preparation(job, progress).for_goal(keeping);
}

Prepared build_and_prepare(const Prepared& prepared, const Job& job, Progress& progress) {
    auto built = Preparation(job, progress)
                     .for_named(build_and_keep(job.goal.package(), prepared.source, job.environment, job.installer,
                                               job.downloads.lasting_cache, "", job.knowledge));
    progress.plan = prepared.plan;  // the one that a dry run shows
    return built;
}

}  // namespace fa_doctor::install
