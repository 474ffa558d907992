#include "fa_doctor/commands/pipeline.hpp"

#include <mutex>

#include "fa_doctor/commands/installed.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/diagnose/weighing.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/requirements/files.hpp"
#include "fa_doctor/requirements/items.hpp"
#include "fa_doctor/resolve/hashes.hpp"
#include "fa_doctor/resolve/installer_resolver.hpp"
#include "fa_doctor/transaction/execute.hpp"

namespace fa_doctor::commands {
namespace {

using Ended = PlanEnding::Kind;
using plan::TorchPolicy;

/// The one served package that was asked for, whose search a report then shows in full.
const plan::SelectedWheel* only_search(const plan::Request& request, const plan::Selection& selection) {
    if (std::ranges::count_if(request.packages, &plan::RequestItem::is_direct) != 1) return nullptr;
    const auto is_dependency = [](const plan::SelectedWheel& each) {
        return !each.item.is_direct && !each.item.is_optional;
    };
    if (std::ranges::any_of(selection.unmet, is_dependency)) return nullptr;
    for (const auto* searches : {&selection.unmet, &selection.wheels}) {
        for (const auto& each : *searches) {
            if (each.item.is_direct && !each.item.wheel && each.item.package() != "torch") return &each;
        }
    }
    return nullptr;
}

}  // namespace

Pipeline::Pipeline(Machines& machines, RequirementList list, PipelineOptions options, const Catalog& catalog)
    : machines_(machines),
      nodes_(machines.nodes),
      list_(std::move(list)),
      options_(std::move(options)),
      catalog_(catalog),
      downloads_(options_.network, machines.nodes.front()),
      verifier_(downloads_, options_.policy.force, options_.purpose == Purpose::bundle, catalog) {
    auto& network = downloads_.network;
    environment_ = nodes_.size() > 1 ? least_equipped(nodes_) : Environment();
    installed_ = read_installed(nodes_.size() > 1 ? environment_ : machines.nodes.front(),
                                machines.here ? &*machines.here : nullptr, catalog);
    if (nodes_.size() == 1) environment_ = nodes_.front();
    known_imports_ = environment_.imports;

    // Another machine's packages are resolved by this machine's installer.
    const bool reads_settings =
        options_.reads_settings && (machines.here || !network.offline || options_.purpose == Purpose::bundle);
    const auto local = machines.here    ? machines.here->environment
                       : reads_settings ? probe::Machine(options_.machine.python, {}, catalog).environment
                                        : Environment();
    installer_.emplace(
        local,
        installer::InstallerOptions{.choice = options_.policy.installer,
                                    .file_options = list_.options,
                                    .lock_descriptor = options_.locked != nullptr ? options_.locked->descriptor() : -1},
        network, catalog);
    auto sources = options_.wheels.sources;
    const auto markers = environment_.marker_values();
    requirements::add_sources(list_, markers, network.offline, sources);
    if (reads_settings) {
        auto constraints = requirements::with_includes(installer_->user_settings().constraints, network);
        append(list_.constraints, std::exchange(constraints.requirements, {}));
        append(list_.constraints, constraints.constraints);
        requirements::add_sources(constraints, markers, network.offline, sources);
    }
    installer_->set_sources(sources);
    Specifier asked_torch;
    for (const auto& listed : list_.requirements) {
        if (listed.requirement.name == "torch" && listed.requirement.marker.empty())
            asked_torch = asked_torch & listed.requirement.specifier;
    }
    sources_.emplace(sources, network, nodes_, asked_torch, [this] { return installer_->indexes(); }, catalog);
    const auto exclude_newer = reads_settings ? installer_->exclude_newer() : sources.exclude_newer;
    const auto list_releases = [this, once = std::make_shared<std::once_flag>()](const std::string& project) {
        std::call_once(*once, [this] { installer_->indexes(); });
        auto places = installer_->sources();
        append(places.find_links, installer::pip_list(installer_->user_settings(), "find-links"));
        return index::list_releases(project, installer_->indexes(), places, environment_, downloads_.network);
    };
    builds_.emplace(*installer_, dates_.emplace(list_releases, exclude_newer), catalog);
}

bool Pipeline::only_prints() const { return options_.purpose == Purpose::print || options_.purpose == Purpose::pins; }

plan::Request Pipeline::request() {
    auto list = list_;
    const auto& given = options_.wheels.sources;
    append(list.find_links, given.find_links);
    append(list.extra_indexes, given.extra_indexes);
    if (!given.index.empty()) list.index = given.index;
    list.no_index = list.no_index || (given.no_index && given.index.empty() && given.extra_indexes.empty());
    if (options_.policy.force) list.python.reset();
    auto request = requirements::request_of(list, options_.from_source, environment_, catalog_);
    request.official_only = options_.wheels.official_only;
    request.require_hashes = options_.wheels.require_hashes;
    request.upgrade = options_.policy.upgrade;
    request.forced = options_.policy.force;
    request.verifies_named_wheels = options_.purpose == Purpose::change;
    const diagnose::Scope scope{.named = plan::tied_packages(request, catalog_)};
    for (const auto& node : scope.named.empty() ? std::vector<Environment>() : nodes_)
        plan::request_torch_that_runs(request, diagnose::check_prerequisites(node, scope, catalog_));
    return request;
}

/// Makes the dates bind our own choices, as they do the installer's.
plan::Request Pipeline::within_dates(plan::Request request) {
    auto names = plan::tied_packages(request, catalog_);
    for (const auto& item : request.packages) {
        if (plan::has_fallback(item.package(), catalog_)) add_once(names, item.package());
    }
    if (!names.empty()) add_once(names, "torch");
    for (const auto& [name, package] : names.empty() ? decltype(environment_.packages)() : environment_.packages) {
        if (plan::is_served(name, catalog_)) add_once(names, name);
    }
    append(request.constraints, dates_->limits_on(names));
    const auto dated = request.preferred_day.empty()
                           ? nullptr
                           : index::release_of_day(dates_->releases_of("torch"), request.preferred_day);
    if (dated != nullptr && !request.preferred_torch) request.preferred_torch = dated->version;
    request.older_torches = [this] {
        std::vector<Version> versions;
        for (const auto& release : dates_->releases_of("torch")) {
            if (release.wheel && release.is_offered) versions.push_back(release.version);
        }
        return versions;
    };
    request.newest_on_index = std::bind_front(&ReleaseDates::newest_in, &*dates_);
    return request;
}

TorchPolicy Pipeline::torch_policy(const plan::Request& request, bool change_torch) const {
    const auto* torch = request.find("torch");
    const bool needs_another = std::ranges::any_of(nodes_, [&](const Environment& node) {
        return !node.torch || (torch != nullptr && torch->is_direct && !plan::is_met_by_present_torch(*torch, node));
    });
    return change_torch || needs_another ? TorchPolicy::may_change : TorchPolicy::keep;
}

plan::Selection Pipeline::select(const plan::Request& request, const Selector& selector, TorchPolicy policy) {
    const auto choose = [&](const plan::Request& asked) {
        return selector.select ? selector.select(asked, policy)
                               : plan::select_packages(asked, policy, nodes_, sources_->wheels, catalog_);
    };
    auto limited = within_dates(request);
    auto best = choose(limited);
    if (request.preferred_day.empty()) return best;
    // A served package is of the preferred day too, if a wheel of it then fits.
    for (const auto& [name, version] :
         dates_->versions_on(plan::tied_packages(request, catalog_), request.preferred_day)) {
        if (name == "torch") continue;
        auto dated = limited;
        dated.constraints.push_back({.package = name, .range = Specifier("<=" + version)});
        auto other = choose(dated);
        const auto is_doubtful = [](const plan::SelectedWheel& each) { return !each.choice.is_sure(); };
        if (other.unmet.size() > best.unmet.size() || other.builds.size() > best.builds.size() ||
            std::ranges::count_if(other.wheels, is_doubtful) > std::ranges::count_if(best.wheels, is_doubtful))
            continue;
        best = std::move(other);
        limited = std::move(dated);
    }
    return best;
}

resolve::Resolved Pipeline::resolve(const plan::Request& request, const Selector& selector, TorchPolicy policy) {
    using Target = resolve::InstallerResolver::Target;
    const bool is_afresh = options_.purpose == Purpose::pins;
    const resolve::InstalledPackages none;
    resolve::InstallerResolver resolver(*installer_, environment_,
                                        machines_.here && !is_afresh ? Target::this_environment : Target::other_machine,
                                        options_.purpose == Purpose::bundle);
    const auto read_wheel = [&](plan::SelectedWheel& selected, const plan::Selection& selection) {
        const bool is_live = machines_.here && options_.purpose == Purpose::change &&
                             transaction::can_verify_now(selection, environment_);
        auto verified =
            verifier_.choose(selected.choice, selected.item.wheel.has_value(),
                             is_live ? environment_ : selection.nodes.front(), is_live ? &*machines_.here : nullptr);
        return resolve::WheelReading{.findings = std::move(verified.findings),
                                     .metadata = std::move(verified.metadata)};
    };
    const auto other_torches = [&](const plan::Request& asked) {
        std::vector<Version> versions;
        if (policy == TorchPolicy::keep) return versions;
        if (environment_.torch) versions.push_back(environment_.torch->pinned_as());
        auto limited = within_dates(asked);
        append(limited.constraints, dates_->limits_on({"torch"}));
        for (const auto& each : plan::torch_candidates(limited, nodes_, catalog_))
            add_once(versions, each.torch.version.public_version());
        return versions;
    };
    return resolve::resolve_request(
        request, {.environment = environment_,
                  .installed = is_afresh ? none : installed_,
                  .catalog = catalog_,
                  .resolver = resolver,
                  .select = [&](const plan::Request& asked) { return select(asked, selector, policy); },
                  .read_wheel = read_wheel,
                  .published = [&] { return sources_->published(); },
                  .other_torches = other_torches,
                  .versions_on = std::bind_front(&ReleaseDates::versions_on, &*dates_),
                  .first_compiled_wheel = std::bind_front(&ReleaseDates::first_compiled_in, &*dates_),
                  .allows_part = selector.allows_part});
}

Progress Pipeline::unresolved(Ended kind, const plan::Request& request, plan::Selection selection,
                              Findings findings) const {
    auto plan = plan::plan_of(selection, nodes_.front(), catalog_);
    if (kind == Ended::planned && !selection.changes_anything()) kind = Ended::nothing_to_do;
    return {.kind = kind,
            .resolved = {.request = request, .selection = std::move(selection)},
            .plan = std::move(plan),
            .findings = std::move(findings)};
}

/// `findings` say why, where it was a wheel's contents or the resolver that stood in the way.
Progress Pipeline::when_incomplete(const plan::Request& request, const plan::Selection& selection,
                                   const Selector& selector, Findings findings) {
    const bool is_explained = has_severity(findings, Severity::error);
    const auto other = selector.policy == TorchPolicy::keep && !is_explained
                           ? select(request, selector, TorchPolicy::may_change)
                           : selection;
    const bool other_torch_works =
        other.torch && other.is_complete() && selector.policy == TorchPolicy::keep && !is_explained;
    const auto* search = only_search(request, selection);
    if (!is_explained && search != nullptr && !selection.torch && options_.purpose == Purpose::change) {
        auto readiness =
            diagnose::check_readiness(environment_, {search->item.package()}, options_.policy.force, catalog_);
        if (!readiness.may_install) findings = std::move(readiness.findings);
    }
    if (!has_severity(findings, Severity::error)) {
        const bool is_about_present_torch = other_torch_works || search != nullptr;
        append(findings, plan::explain_unmet(is_about_present_torch ? selection : other, within_dates(request),
                                             is_about_present_torch ? selector.policy : TorchPolicy::may_change, nodes_,
                                             sources_->wheels, catalog_));
    }
    // For one package beside the present torch, the whole search says more.
    if (!is_explained && search != nullptr && environment_.torch && !selection.torch &&
        has_code(findings, Code::wheel_not_found)) {
        const auto choice = match::choose(sources_->wheels, nodes_, search->choice.query, catalog_);
        if (!choice.chosen && choice.matchable) findings = diagnose::check_search(choice, nodes_, catalog_);
    }
    auto progress = unresolved(other_torch_works ? Ended::needs_other_torch : Ended::refused, request,
                               other_torch_works ? other : selection, std::move(findings));
    if (other_torch_works) progress.resolved.selection.unmet = selection.unmet;
    return progress;
}

/// What stands in the way of the selected packages, apart from their dependencies.
Findings Pipeline::check_selection(const plan::Request& request, const plan::Selection& selection) const {
    const auto tied = plan::tied_packages(request, catalog_);
    const auto& planned = selection.nodes.front();
    const bool is_change = options_.purpose == Purpose::change;
    auto findings = is_change ? diagnose::check_readiness(planned, tied, request.forced, catalog_).findings
                              : diagnose::on_each_node(selection.nodes, [&](const Environment& node) {
                                    return options_.purpose == Purpose::bundle
                                               ? diagnose::check_readiness(node, tied, true, catalog_).findings
                                               : diagnose::check_plan_prerequisites(node, tied, catalog_);
                                });
    for (const auto& item : selection.builds) {
        if (item.compile == plan::Compile::always)
            append(findings, diagnose::check_own_build(
                                 planned, item.package(), item.source.value_or(SourceTree()),
                                 is_change && !request.forced ? Severity::error : Severity::warning, catalog_));
    }
    if (!is_change) return findings;
    for (const auto& item : request.packages)
        append(findings, transaction::check_copies_in_front(item, *machines_.here, environment_,
                                                            *options_.locked->target, catalog_));
    return findings;
}

Progress Pipeline::when_resolved(resolve::Resolved resolved, Findings findings) {
    const auto& selection = resolved.selection;
    resolve::apply_hashes(*resolved.changes, resolved.request);
    auto plan = plan::plan_of(selection, *resolved.changes, nodes_.front(), catalog_);
    if (machines_.here && options_.purpose != Purpose::bundle && options_.purpose != Purpose::pins)
        transaction::note_edited_files(plan, *machines_.here);
    append(findings, resolved.findings);
    for (const auto& [item, choice] : selection.wheels) {
        const bool is_only_named = options_.purpose != Purpose::change || options_.policy.dry_run;  // and not verified
        const auto is_lesser = [](const plan::SelectedWheel& each) {
            return !each.choice.chosen->profile.last_resort.empty();
        };
        const bool follows_lesser = std::ranges::any_of(
            selection.wheels,
            [&, &by = item.required_by](const auto& each) { return each.item.package() == by && is_lesser(each); });
        if (!follows_lesser && (is_only_named || !choice.chosen->profile.last_resort.empty()))
            append(findings, diagnose::check_doubts(*choice.chosen, selection.nodes.front()));
        append(findings, diagnose::check_limits_of_choice(*choice.chosen, choice.ranking.held_back, catalog_));
    }
    for (const auto& constraint : resolved.request.constraints) {
        const auto* package = resolved.changes->find(constraint.package);
        if (const auto version = package != nullptr ? Version::parse(package->version) : std::nullopt;
            version && options_.purpose == Purpose::change)
            findings.push_back(diagnose::name_constraint(constraint, *version, Severity::warning));
    }
    const auto kind = plan.steps.empty() ? Ended::nothing_to_do : Ended::planned;
    return {.kind = kind, .resolved = std::move(resolved), .plan = std::move(plan), .findings = std::move(findings)};
}

Progress Pipeline::plan(plan::Request request, const Selector& selector) {
    if (request.restores) return plan_restoration(request);
    // A file of pins and a bundle only name what has no wheel.
    const bool builds = options_.purpose == Purpose::change || options_.purpose == Purpose::print;
    if (builds) builds_->take_listed(request);
    while (true) {
        try {
            auto progress = plan_once(request, selector);
            const auto& changes = progress.resolved.changes;
            // An index without upload times makes the installer find no version at all.
            for (const auto& item :
                 progress.resolved.lacks_package ? request.packages : std::vector<plan::RequestItem>()) {
                if (item.requirement.url.empty()) dates_->limits_on({item.package()});
            }
            if (!builds || !changes || progress.kind != Ended::planned || !builds_->take_resolved(*changes, request))
                return progress;
        } catch (const installer::InstallerError& error) {
            if (!builds || !builds_->take_failed(error.output, request)) throw;
        }
    }
}

Progress Pipeline::plan_once(plan::Request request, const Selector& selector) {
    sources_->refresh(request, environment_);
    if (!only_prints() || !network().offline) sources_->limit_to_reachable_sources(request);
    auto selection = select(request, selector, selector.policy);
    if (selection.torch && selector.policy == TorchPolicy::keep)
        return unresolved(Ended::needs_other_torch, request, selection, {});
    if (only_prints() && !selection.is_complete() && request.reaches_torch_index) {
        request.reaches_torch_index = nullptr;  // the warning says that the index did not answer
        selection = select(request, selector, selector.policy);
    }
    if (!selection.is_complete() && !selector.allows_part) return when_incomplete(request, selection, selector, {});
    if (selector.allows_part && !selection.changes_anything())
        return unresolved(Ended::nothing_to_do, request, selection, {});
    auto findings = selector.allows_part ? Findings() : check_selection(request, selection);
    if (has_severity(findings, Severity::error)) return unresolved(Ended::refused, request, selection, findings);

    const auto without_resolver = [&](Findings more) {
        for (const auto& each : selection.wheels)
            append(more, diagnose::check_doubts(*each.choice.chosen, selection.nodes.front()));
        append(findings, more);
        return unresolved(Ended::planned, request, selection, findings);
    };
    if (only_prints() && network().offline) return without_resolver({});
    resolve::Resolved resolved;
    try {
        resolved = resolve(request, selector, selector.policy);
    } catch (const Error& error) {
        const bool is_out_of_reach =
            error.code == "network" || (error.code == "installer" && installer::is_unreachable(error));
        if (!only_prints() || !is_out_of_reach) throw;
        // With no network here, nothing shows that PyTorch's index is out of reach where the plan is carried out.
        request.reaches_torch_index = nullptr;
        selection = select(request, selector, selector.policy);
        return without_resolver({diagnose::not_resolved(error.what())});
    }
    if (resolved.changes && resolved.selection.torch && selector.policy == TorchPolicy::keep)
        return unresolved(Ended::needs_other_torch, resolved.request, resolved.selection, {});
    if (resolved.changes) return when_resolved(std::move(resolved), std::move(findings));

    if (resolved.lacks_package) {
        auto cause = resolved.findings.back().summary;
        for (const auto& reason : resolved.findings.back().evidence) cause += "; " + reason;
        if (network().offline)
            throw Error(Exit::failed, "installer",
                        cause + " (under --offline, each wheel must be in a --find-links folder)");
        if (options_.wheels.sources.no_index) resolved.findings.push_back(diagnose::no_index_was_given());
    }
    // Only the resolver can tell whether another torch would settle a conflict with this one.
    const auto is_over_torch = [](const Finding& each) {
        return each.package == "torch" && each.severity == Severity::error;
    };
    if (selector.policy == TorchPolicy::keep && std::ranges::any_of(resolved.findings, is_over_torch)) {
        if (auto other = resolve(request, selector, TorchPolicy::may_change); other.changes && other.selection.torch) {
            auto progress = when_resolved(std::move(other), resolved.findings);
            progress.kind = Ended::needs_other_torch;
            return progress;
        }
    }
    return when_incomplete(resolved.request, resolved.selection, selector, resolved.findings);
}

void Pipeline::report(const Progress& progress, Result& result) {
    const auto& [request, selection, changes, resolver_findings, lacks_package] = progress.resolved;
    auto& wheels = sources_->wheels;
    sources_->sources.refresh_on_demand(index::Refresh::none);
    result.choice.reset();
    if (const auto* search = only_search(request, selection); search != nullptr && !only_prints()) {
        const bool has_failed = search->choice.ranking.fitting.empty();
        result.choice = has_failed ? match::choose(wheels, nodes_, search->choice.query, catalog_) : search->choice;
        if (has_failed && result.choice->chosen) result.choice.reset();  // a constraint or a pin is at fault
    }
    auto findings = machines_.findings;
    append(findings, progress.findings);
    append(findings, sources_->findings());
    const plan::Repair repair{.selection = {.torch = selection.torch}};
    result.nodes = progress.after ? std::vector{*progress.after} : nodes_;
    result.advice = plan::advise(diagnose::in_order(findings), {.nodes = result.nodes,
                                                                .catalog = catalog_,
                                                                .wheels = wheels,
                                                                .choice = result.choice ? &*result.choice : nullptr,
                                                                .repair = progress.after ? nullptr : &repair});
    result.advice.plan = progress.plan;
    result.advice.plan.complete =
        progress.plan.complete && progress.kind != Ended::refused && progress.kind != Ended::undone;
    result.shows_plan = true;
    result.ending = PlanEnding{.kind = progress.kind};
    result.imports = progress.imports;
    result.exit =
        has(std::array{Ended::planned, Ended::nothing_to_do, Ended::done}, progress.kind) ? Exit::ok : Exit::no;
    sources_->sources.refresh_on_demand(index::Refresh::when_stale);
}

}  // namespace fa_doctor::commands
