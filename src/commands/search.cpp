#include "fa_doctor/commands/search.hpp"

#include <fmt/core.h>

#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/probe/import_trial.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::commands {
namespace {

constexpr int most_trials_of_branch = 5;  // after a cure that only uncovers another fault
constexpr size_t most_other_replacements = 3;

bool is_among(const cure::Cure& moves, const std::string& package) {
    return std::ranges::count(moves, package, [](const cure::Move& each) { return each.requirement.name; }) > 0;
}

bool replaces(const Step& step, const Environment& start) {
    const auto present = start.installed_version(step.package);
    return present && Version::parse(step.to).value_or(*present).compare_public(*present) != 0;
}

/// Whether the plan replaces much beside what was meant to move, or takes NumPy to another ABI.
bool is_large(const Plan& plan, const cure::Cure& moves, const Environment& start) {
    size_t others = 0;
    for (const auto& step : plan.steps) {
        if (!replaces(step, start) || is_among(moves, step.package)) continue;
        const bool changes_abi =
            step.package == "numpy" && start.installed_version("numpy")->part(0) != Version(step.to).part(0);
        others += changes_abi ? most_other_replacements + 1 : 1;
    }
    return others > most_other_replacements;
}

/// An old release of a dependency may have no wheel for this Python, and compiling it is no small move.
bool compiles_replacement(const Progress& planned, const cure::Cure& moves, const Environment& start,
                          const cure::Installed& installed, cure::ReleaseReader& reader) {
    return !planned.resolved.selection.builds.empty() || std::ranges::any_of(planned.plan.steps, [&](const Step& step) {
        const auto* package = planned.resolved.changes->find(step.package);
        return package != nullptr && replaces(step, start) && !is_among(moves, step.package) &&
               !package->best_file().is_wheel() && !cure::Timeline(step.package, installed, reader).takes_source;
    });
}

std::string versions_in(const Plan& plan, const std::function<bool(const std::string&)>& counts) {
    Strings versions;
    for (const auto& step : plan.steps) {
        if (counts(step.package)) versions.push_back(step.package + " " + step.to);
    }
    return text::join(versions, ", ");
}

}  // namespace

Search::Search(Pipeline& pipeline, Base base, Judges judges, int& trials_left, const Catalog& catalog, Result& result)
    : pipeline_(pipeline),
      base_(std::move(base)),
      judges_(std::move(judges)),
      trials_left_(trials_left),
      catalog_(catalog),
      result_(result),
      reader_(std::bind_front(&ReleaseDates::releases_of, &pipeline.dates()), pipeline.network()) {}

std::optional<Progress> Search::mend(const Trouble& trouble, const cure::Installed& installed, const First& first) {
    const auto& failed = trouble.tried.trial;
    plans_tried_.clear();
    start_ = &installed.environment;
    // Half of the trials are kept for the other failures.
    return explore({.failed = failed, .installed = installed, .moves = held_, .causes = {failed.failure->cause()}},
                   trouble, most_trials / 2, first);
}

std::optional<Progress> Search::explore(const Node& node, const Trouble& trouble, int trials, const First& first) {
    const auto may_move = [&](const std::string& package) {
        return pipeline_.environment().is_replaceable(package) && (!base_.may_move || base_.may_move(package));
    };
    for (auto cure : first.cures) {
        std::erase_if(cure, [&](const cure::Move& each) { return !may_move(each.requirement.name); });
        if (cure.empty() || trials_left_ <= 0 || !trouble.can_prove()) continue;
        if (auto outcome = attempt(node, cure, trouble, true); outcome.end) return outcome.end;
    }
    if (first.are_all) return std::nullopt;
    // The request's own ranges are pins like any other.
    auto installed = node.installed;
    append(installed.needs, base_.request.constraints);
    for (const auto& item : base_.request.packages) {
        if (!item.requirement.specifier.empty()) installed.needs.push_back(item.as_dependency());
    }
    cure::Cures cures(node.failed, installed,
                      {.may_move = may_move, .earlier = node.moves, .needs_evidence = trouble.needs_evidence}, reader_,
                      catalog_);
    std::deque<cure::Cure> large;
    for (const int floor = std::max(trials_left_ - trials, 0); trials_left_ > floor && trouble.can_prove();) {
        auto cure = cures.next();
        const bool was_put_off = !cure && !large.empty();
        if (was_put_off) cure = std::move(large.front()), large.pop_front();
        if (!cure) break;
        auto outcome = attempt(node, *cure, trouble, was_put_off);
        if (outcome.is_large) large.push_back(std::move(*cure));
        if (outcome.next)
            outcome.end = explore(*outcome.next, trouble, std::min(most_trials_of_branch, trials_left_ - floor));
        if (outcome.end) return outcome.end;
    }
    return std::nullopt;
}

Search::Attempt Search::attempt(const Node& node, const cure::Cure& cure, const Trouble& trouble, bool may_be_large) {
    auto moves = node.moves;
    std::erase_if(moves, [&](const cure::Move& each) { return is_among(cure, each.requirement.name); });
    for (auto move : cure) {
        for (const auto& earlier : node.moves) {
            if (earlier.requirement.name == move.requirement.name) move.bound = move.bound & earlier.bound;
        }
        moves.push_back(std::move(move));
    }
    auto request = base_.request;
    request.moves_dependents = true;
    Strings moved;
    for (const auto& [requirement, why, bound] : moves) {
        // A move back to the installed version is no move.
        const auto present = pipeline_.environment().installed_version(requirement.name);
        if (present && requirement.specifier.exact_version() == present->public_version()) continue;
        request.add(
            {.requirement = requirement, .why = why, .required_by = "the cure", .reinstall = plan::Reinstall::always});
        std::ranges::find(request.packages, requirement.name, &plan::RequestItem::package)->why = why;
        moved.push_back(requirement.name);
    }
    if (moved.empty()) return {};

    Attempt outcome;
    std::optional<ImportTrial> failed;
    std::optional<cure::Installed> installed;
    std::string versions;
    auto judges = judges_;
    judges.is_worth_trying = [&](const Progress& planned) {
        const auto whole = versions_in(planned.plan, [](const std::string& /*package*/) { return true; });
        if (has(plans_tried_, whole) || compiles_replacement(planned, moves, *start_, node.installed, reader_))
            return false;
        outcome.is_large = !may_be_large && is_large(planned.plan, moves, *start_);
        if (outcome.is_large) return false;
        plans_tried_.push_back(whole);
        versions = versions_in(planned.plan, [&](const std::string& package) { return has(moved, package); });
        return true;
    };
    judges.agree = [&](const Progress& planned) {
        if (!judges_.agree(planned)) return false;
        --trials_left_;
        sys::log_info(
            fmt::format("Trying {} (attempt {}): {}", versions, most_trials - trials_left_, cure.front().why));
        return true;
    };
    judges.prove = [&](const probe::Machine& after, Environment& environment) {
        failed = trouble.proof(after, environment, moved);
        installed.emplace(after, environment);
        return !failed;
    };
    try {
        auto progress = pipeline_.carry_out(request, base_.selector, judges, result_);
        using Kind = PlanEnding::Kind;
        if (has(std::array{Kind::done, Kind::planned, Kind::declined}, progress.kind))
            return {.end = std::move(progress)};
        if (progress.kind == Kind::undone && !failed && !progress.broken && judges.project.may_stay) {
            held_ = moves;
            return {.end = std::move(progress)};
        }
        if (!failed) failed = progress.broken;
        for (const auto& finding : failed ? Findings() : progress.findings) sys::log_debug(finding.summary);
    } catch (const installer::InstallerError& error) {
        if (installer::is_unreachable(error)) throw;
        sys::log_info(error.what());
    }
    if (!versions.empty() && !outcome.is_large) add_once(tried, versions);
    if (!failed || !installed || !failed->failure || has(node.causes, failed->failure->cause()) ||
        !explain::is_curable(*failed, installed->environment, catalog_)) {
        if (failed && failed->failure) sys::log_info("That fails: " + text::shortened(failed->failure->message, 200));
        return outcome;
    }
    sys::log_info("That uncovers another fault: " + text::shortened(failed->failure->message, 200));
    outcome.next = {.failed = *failed, .installed = std::move(*installed), .moves = moves, .causes = node.causes};
    outcome.next->causes.push_back(failed->failure->cause());
    return outcome;
}

Trouble::Proof import_proof(const ImportTarget& target, const Catalog& catalog) {
    return [target, &catalog](const probe::Machine& machine, Environment& environment, const Strings& /*moved*/) {
        const auto tried = probe::run_imports({target}, machine, environment, catalog);
        return !tried.empty() && tried.front().trial.has_failed() ? std::optional(tried.front().trial) : std::nullopt;
    };
}

}  // namespace fa_doctor::commands
