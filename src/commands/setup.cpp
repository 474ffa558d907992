#include "fa_doctor/commands/setup.hpp"

#include "fa_doctor/commands/project.hpp"
#include "fa_doctor/commands/search.hpp"
#include "fa_doctor/diagnose/project.hpp"
#include "fa_doctor/diagnose/trial.hpp"
#include "fa_doctor/explain/causes.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/probe/import_trial.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/transaction/import_test.hpp"

namespace fa_doctor::commands {
namespace {

class Setup {
public:
    Setup(const plan::Request& request, const Selector& selector, Judges judges, Pipeline& pipeline,
          const Catalog& catalog, Result& result)
        : request_(request),
          selector_(selector),
          judges_(std::move(judges)),
          pipeline_(pipeline),
          project_(pipeline, catalog),
          catalog_(catalog),
          result_(result) {
        judges_.project = {.imports = [this](const probe::Machine& after) { return project_.imports(after, request_); },
                           .may_stay = std::bind_front(&Setup::may_stay, this)};
    }

    Progress run(const probe::Machine& machine) {
        auto progress = until_it_works();
        if (progress.kind == Kind::nothing_to_do && !pipeline_.list().project_folders.empty())
            import_as_it_is(progress, machine);
        progress.findings =
            diagnose::with_search_in(std::move(progress.findings), pipeline_.list().project_folders, tried_);
        project_.annotate(progress);
        return progress;
    }

private:
    using Kind = PlanEnding::Kind;

    /// An install that was tried.
    struct Attempt {
        Progress progress;
        std::optional<cure::Installed> installed;
        std::vector<TriedImport> failures;  // that other versions may mend

        bool is_done() const { return progress.kind == Kind::done; }
        bool was_held_back() const { return progress.kind == Kind::undone && !failures.empty(); }
        bool is_as_good_as(const Attempt& other) const {
            return is_done() ||
                   (was_held_back() && std::pair(progress.broken.has_value(), failures.size()) <=
                                           std::pair(other.progress.broken.has_value(), other.failures.size()));
        }
        const plan::Request& request() const { return progress.resolved.request; }
    };

    bool may_move(const std::string& package) const {
        const auto* item = request_.find(package);
        return !pipeline_.environment().installed_version(package) &&
               (item == nullptr || (item->requirement.url.empty() && !item->locked));
    }

    bool may_stay(const probe::Machine& after, const Environment& environment) {
        seen_ = {.installed = cure::Installed(after, environment)};
        // Hashes and locks leave no other version to try.
        const auto is_locked = [](const plan::RequestItem& each) { return each.locked && !each.is_project; };
        if (is_last_ || request_.lists_every_hash || std::ranges::any_of(request_.packages, is_locked)) return true;
        for (const auto& tried : environment.imports) {
            if (!tried.trial.has_failed() || !explain::is_curable(tried.trial, environment, catalog_)) continue;
            const auto is_at_fault = [&](const auto& entry) {
                return tried.trial.failure->involves(entry.first) && may_move(entry.first);
            };
            if (std::ranges::any_of(*environment.installed, is_at_fault)) seen_.failures.push_back(tried);
        }
        return seen_.failures.empty();
    }

    Attempt with_what_was_seen(Progress progress) {
        seen_.progress = std::move(progress);
        return std::exchange(seen_, {});
    }

    Attempt attempt(const plan::Request& request) {
        seen_ = {};
        return with_what_was_seen(pipeline_.carry_out(request, selector_, judges_, result_));
    }

    /// The request of a later attempt: it keeps the wheels that were built, and what the first left as it was.
    plan::Request settled(const Attempt& first, const Attempt* keeps_torch_of) const {
        auto request = first.request();
        std::erase_if(request.packages, [&](const plan::RequestItem& each) {
            return request_.find(each.package()) == nullptr && !each.wheel && !has(request.tried, each.package());
        });
        for (auto& item : request.packages) {
            if (const auto* asked = request_.find(item.package());
                asked != nullptr && !item.wheel && !has(request.tried, item.package()))
                item = *asked;
        }
        for (const auto& [name, version] : *pipeline_.environment().installed) {
            if (name != "torch" && Version::parse(version) &&
                std::ranges::count(first.progress.plan.steps, name, &Step::package) == 0)
                request.constraints.push_back({.package = name,
                                               .required_by = "the installed " + name,
                                               .range = Specifier("==" + Version(version).public_version().str())});
        }
        request.preferred_torch.reset();
        if (const auto& torch =
                keeps_torch_of != nullptr ? keeps_torch_of->progress.resolved.selection.torch : std::nullopt) {
            request.add({.requirement = {.name = "torch", .specifier = torch->item.requirement.specifier},
                         .why = plan::why_this_torch(keeps_torch_of->progress.resolved.selection)});
            if (torch->build) request.preferred_cuda = torch->build->cuda;
        }
        return request;
    }

    Attempt attempt_dated(const plan::Request& request, const Attempt& failed) {
        const auto& failure = failed.failures.front();
        const auto why = diagnose::failure_in_words(failure.target.package, failure.trial);
        sys::log_info("Trying the releases of " + project_.day() + ", since " + text::shortened(why, 200));
        try {
            return attempt(project_.dated(request, why));
        } catch (const installer::InstallerError& error) {
            if (installer::is_unreachable(error)) throw;
            sys::log_info(error.what());
            return {};
        }
    }

    /// Mends one failure after another, as long as each cure leaves no more of them than there were.
    Attempt searched(Attempt best) {
        Search search(pipeline_,
                      {.request = settled(best, &best),
                       .selector = selector_,
                       .may_move = std::bind_front(&Setup::may_move, this)},
                      judges_, trials_left_, catalog_, result_);
        auto latest = best;
        for (Strings causes; latest.was_held_back();) {
            const auto failure = std::ranges::find_if(
                latest.failures, [&](const TriedImport& each) { return !has(causes, each.trial.failure->cause()); });
            if (failure == latest.failures.end()) break;
            causes.push_back(failure->trial.failure->cause());
            auto found =
                search.mend({.tried = *failure, .proof = import_proof(failure->target, catalog_)}, *latest.installed);
            if (!found) continue;
            latest = with_what_was_seen(std::move(*found));
            if (latest.is_as_good_as(best)) best = latest;
        }
        append(tried_, search.tried);
        return best;
    }

    bool has_dates(const Attempt& failed) {
        if (project_.day().empty() || !failed.request().preferred_day.empty()) return false;
        const auto& releases = pipeline_.dates().releases_of(failed.failures.front().target.package);
        if (releases.empty() || !releases.back().day.empty()) return true;
        sys::log_info("The package index tells no upload times, so the releases of the project's day cannot be found");
        return false;
    }

    /// Old code often fails to compile against today's torch.
    Attempt first_attempt() {
        const auto request = project_.first_request(request_, selector_);
        try {
            return attempt(request);
        } catch (const installer::InstallerError& error) {
            if (installer::is_unreachable(error) || pipeline_.environment().torch || !request.preferred_day.empty() ||
                project_.day().empty())
                throw;
            const auto failed = plan::build_name(result_.advice.plan.after);
            const auto dated = project_.dated(request, error.what());
            if (plan::build_name(pipeline_.plan(dated, selector_).plan.after) == failed) throw;
            sys::log_info("Trying the releases of " + project_.day() + ", since " + error.what());
            return attempt(dated);
        }
    }

    Progress until_it_works() {
        const auto first = first_attempt();
        if (!first.was_held_back()) return first.progress;
        auto best = first;
        const auto take = [&](Attempt other) {
            if (other.is_as_good_as(best)) best = std::move(other);
        };
        // The torch that has been fetched is kept for as long as anything else can be tried.
        const bool is_dated = has_dates(first);
        if (is_dated) take(attempt_dated(settled(first, &first), first));
        if (!best.is_done()) best = searched(best);
        if (!best.is_done() && is_dated && first.progress.resolved.selection.torch && !pipeline_.environment().torch) {
            const auto older = pipeline_.plan(project_.dated(settled(first, nullptr), ""), selector_);
            if (plan::build_name(older.plan.after) != plan::build_name(first.progress.plan.after)) {
                auto other = attempt_dated(older.resolved.request, first);
                take(other.was_held_back() ? searched(std::move(other)) : std::move(other));
            }
        }
        if (best.is_done() || best.progress.broken) return best.progress;
        is_last_ = true;
        return attempt(best.request()).progress;
    }

    void import_as_it_is(Progress& progress, const probe::Machine& machine) {
        auto environment = pipeline_.environment();
        auto targets = project_.imports(machine, request_);
        for (const auto& item : request_.packages) {
            if (!item.is_project && std::ranges::count(progress.imports, ImportTarget{.package = item.package()},
                                                       &TriedImport::target) == 0)
                add_once(targets, {.package = item.package()});
        }
        for (const auto& tried : probe::run_imports(targets, machine, environment, catalog_)) {
            append(progress.findings, transaction::warn_of_import(tried, environment, catalog_));
            progress.imports.push_back(tried);
        }
    }

    const plan::Request& request_;
    const Selector& selector_;
    Judges judges_;
    Pipeline& pipeline_;
    Project project_;
    const Catalog& catalog_;
    Result& result_;
    Attempt seen_;  // by the last import test
    Strings tried_;
    int trials_left_ = Search::most_trials;
    bool is_last_ = false;
};

}  // namespace

Progress set_up(const plan::Request& request, const Selector& selector, Judges judges, Pipeline& pipeline,
                const probe::Machine& machine, const Catalog& catalog, Result& result) {
    return Setup(request, selector, std::move(judges), pipeline, catalog, result).run(machine);
}

}  // namespace fa_doctor::commands
