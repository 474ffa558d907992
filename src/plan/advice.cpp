#include "fa_doctor/plan/advice.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/hold_torch.hpp"
#include "fa_doctor/plan/next_step.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "fa_doctor/plan/suggestions.hpp"
#include "fa_doctor/plan/tools.hpp"
#include "fa_doctor/plan/torch_change.hpp"

namespace fa_doctor::plan {
namespace {

/// The wheel that fits the known torch, with a Python that is common for that torch if the real one is unknown.
std::optional<Wheel> likely_wheel(const match::Query& query, Environment environment,
                                  const match::CandidateProvider& wheels, const Catalog& catalog) {
    if (!environment.torch) return std::nullopt;
    if (!environment.python)
        environment.python =
            Python{.version = Version(environment.torch->version.series() < Series{2, 4} ? "3.10" : "3.12")};
    const auto choice = match::choose(wheels, {environment}, query, catalog, match::Listing::fitting);
    return choice.is_sure() ? std::optional(choice.chosen->wheel) : std::nullopt;
}

/// The fix for one remedy.
struct Answer {
    Fix fix;
    std::string consequence;       // appended to the finding's own advice
    bool replaces_advice = false;  // the fix is not what the finding's advice describes, so its summary is shown
};

bool asks_for_other_torch(const Finding& finding) { return torch_remedy_of(finding) != nullptr; }

/// Whether the report follows the repair. It does not where `fix` would choose a torch without regard to an absent
/// package that the command is about.
bool follows_repair(const AdviceInput& input) {
    const auto* repair = input.repair;
    if (repair == nullptr) return false;
    if (!repair->selection.torch || !repair->request.other_torch || input.choice == nullptr) return true;
    const auto& package = input.choice->query.package();
    return input.nodes.front().installed_version(package) || repair->request.find(package) != nullptr;
}

Command fix_command(const Repair& repair, const Environment& environment) {
    Strings words{"fix"};
    append(words, repair.named);
    if (repair.selection.torch && environment.torch) words.emplace_back("--change-torch");
    return make_command(Command::Tool::doctor, words);
}

bool needs_no_wheel(const AdviceInput& input) {
    return input.keeps_working_copy &&
           diagnose::works_everywhere(input.nodes, input.choice->query.package(), input.catalog);
}

/// Words the fixes and suggestions of one report, all for one torch.
class FixWriter {
public:
    FixWriter(const Findings& findings, const AdviceInput& input)
        : input_(input), environment_(input.nodes.front()), catalog_(input.catalog), search_(input) {
        for (const auto& finding : findings) {
            const auto* wanted = torch_remedy_of(finding);
            if (wanted != nullptr && (other_torch_ == nullptr || other_torch_->range.empty())) other_torch_ = wanted;
            for (const auto& remedy : finding.severity == Severity::note ? Remedies() : finding.remedies) {
                if (auto wheel = wheel_asked_by(remedy, input.nodes.at(finding.node))) needed_.push_back(*wheel);
            }
        }
        const auto has_remedy = [](const Finding& finding) { return !finding.remedies.empty(); };
        if (input.choice != nullptr || std::ranges::any_of(findings, has_remedy)) select_torch();
    }

    Fix fix_for(const Finding& finding) {
        const auto& environment = input_.nodes.at(finding.node);
        const auto* repair = input_.repair;
        Fix fix{.summary = finding.advice,
                .is_automatic = repair != nullptr && repair->mends(finding, environment, catalog_)};
        std::string consequence;
        for (const auto& remedy : finding.remedies) {
            auto answer = fix.is_automatic ? by_repair(remedy, finding, environment) : std::nullopt;
            if (!answer) answer = std::visit([&](const auto& wanted) { return resolve(wanted, environment); }, remedy);
            if (answer->replaces_advice && answer->fix.steps.empty() && !fix.steps.empty()) continue;
            if (answer->replaces_advice || fix.summary.empty()) fix.summary = answer->fix.summary;
            if (answer->replaces_advice || consequence.empty()) consequence = answer->consequence;
            if (answer->fix.with_root) fix.with_root = answer->fix.with_root;
            add_steps(fix.steps, answer->fix.steps, finding.summary);
        }
        if (!consequence.empty() && !finding.advice.empty()) fix.summary += "; " + consequence;
        hold_torch(fix, with_planned_torch(environment), catalog_);
        return fix;
    }

    /// The suggestions for a query that no wheel fits, smallest change first.
    std::vector<Suggestion>& suggestions_for(const match::Query& query, bool may_loosen) {
        const auto [entry, is_new] = suggestions_.try_emplace({query.requirement.str(), may_loosen});
        auto& found = entry->second;
        if (!is_new) return found;
        const auto add = [&](std::optional<Suggestion> suggestion) {
            if (suggestion) found.push_back(std::move(*suggestion));
            return suggestion.has_value();
        };
        const bool keeps_torch = other_torch_ == nullptr;
        if (is_worth_selecting(query)) {
            const auto& choice = search_.choice_for(query);
            if (keeps_torch) add(asking_makers(choice, environment_, catalog_));
            if (!environment_.torch || environment_.torch->rocm.empty()) {
                if (keeps_torch && may_loosen) add(looser_query(query, search_, input_));
                const bool has_other_torch = add(by_other_torch(query));
                // Another Python keeps the installed release of torch, so the report would name two.
                if (!selection_.torch) add(other_python(query, input_));
                if (keeps_torch || (selection_.torch && !has_other_torch))
                    add(source_build(choice, keeps_torch ? environment_ : with_planned_torch(environment_), catalog_));
            }
        }
        // A user who asks for certain versions has a reason to want this very package.
        if (query.requirement.specifier.empty() && keeps_torch && !nodes_differ() && environment_.has_cuda_torch())
            append(found, alternatives_to(query.package(), environment_, search_, catalog_));
        if (environment_.torch && diagnose::have_one_stack(input_.nodes)) add(going_without(query.package(), catalog_));
        return found;
    }

    /// The torch that the fixes install, if they change it.
    const SelectedTorch* planned_torch() const { return moves_torch_ ? &*selection_.torch : nullptr; }

private:
    struct WantedWheel {
        match::Query query;
        bool is_pinned = false;  // another package set the range, so it may not be loosened
        bool replaces = false;   // `install` would not find out by itself that the installed copy must go
    };

    /// Settles the report's torch: the repair's, or the one that `plan` would choose for the wheels that are wanted.
    void select_torch() {
        const auto* repair = follows_repair(input_) && input_.repair->selection.torch ? input_.repair : nullptr;
        if (repair != nullptr && !repair->selection.nodes.empty()) {
            selection_ = repair->selection;
            is_repairs_selection_ = moves_torch_ = true;
            return;
        }
        std::vector<match::Query> queries;
        if (input_.choice != nullptr && !needs_no_wheel(input_)) queries.push_back(input_.choice->query);
        for (const auto& wanted : needed_) queries.push_back(wanted.query);
        std::erase_if(queries, [&](const match::Query& query) { return !is_worth_selecting(query); });
        const auto lacks_wheel = [&](const match::Query& query) {
            return can_tell_what_fits(environment_) && !search_.choice_for(query).chosen;
        };
        const bool must_move = repair != nullptr || other_torch_ != nullptr;
        if (!must_move && std::ranges::none_of(queries, lacks_wheel)) return;

        auto request = request_for_wheels(queries);
        if (repair != nullptr) {
            require_torch(request, *repair->selection.torch);
        } else if (other_torch_ != nullptr) {
            require_other_torch(request, *other_torch_, environment_);
        }
        selection_ = select_for_advice(request, search_, input_.nodes);
        // An empty environment is better replaced than filled with a torch that has no wheel.
        if (repair == nullptr && environment_.torch.is_absent() && !queries.empty() && selection_.wheels.empty() &&
            selection_.ordinary.empty() && other_python(queries.front(), input_))
            selection_ = {};
        const auto is_best_way = [&](const WantedWheel& wanted) {
            if (!lacks_wheel(wanted.query)) return false;
            const auto& ways = suggestions_for(wanted.query, !wanted.is_pinned);
            return !ways.empty() && ways.front().kind == Suggestion::Kind::torch;
        };
        moves_torch_ = selection_.torch && (must_move || std::ranges::any_of(needed_, is_best_way));
    }

    Environment with_planned_torch(const Environment& environment) const {
        return moves_torch_ ? with_torch(environment, selection_.torch->torch) : environment;
    }

    bool nodes_differ() const { return diagnose::compare_nodes(input_.nodes, Severity::note).has_value(); }

    bool is_worth_selecting(const match::Query& query) const {
        return environment_.python && !search_.has_unsupported_gpu(query.package()) && !nodes_differ();
    }

    static bool can_tell_what_fits(const Environment& environment) {
        return environment.python && !environment.torch.is_unknown() &&
               !(environment.torch && environment.torch->cuda.is_unknown());
    }

    /// All the repair's steps. Only `fix` does them safely: it keeps the old files until the new ones import, and puts
    /// back the libraries that a later torch's packages overwrote.
    Steps repair_steps() const {
        auto command = fix_command(*input_.repair, environment_);
        command.words.emplace_back("--yes");
        return done_by(plan_of(input_.repair->selection, environment_, catalog_).steps, std::move(command));
    }

    /// Nothing for a remedy that `fix` leaves to the user.
    std::optional<Answer> by_repair(const Remedy& remedy, Finding finding, const Environment& environment) {
        if (!follows_repair(input_)) return std::nullopt;
        const auto& repair = *input_.repair;
        const auto whole = request_for(finding, repair.named, environment, catalog_);
        finding.remedies = {remedy};
        const auto request = request_for(finding, repair.named, environment, catalog_);
        if (request.empty()) return std::nullopt;
        if (!is_repairs_selection_) {
            const auto steps = repair_steps();
            return Answer{.fix = {.summary = describe_steps(steps, whole), .steps = steps}};
        }
        if (const auto wanted = wheel_asked_by(remedy, environment);
            wanted && provides(selection_, wanted->query.package()))
            return get_wheel(*wanted, environment);
        if (request.other_torch && selection_.mended_by_torch.empty())
            return resolve(remedy::ChangeTorch{}, environment);
        return Answer{.fix = change_of_torch(), .replaces_advice = true};
    }

    /// The change of torch, with the wheels that findings ask for, and that of `package`.
    Fix change_of_torch(const std::string& package = "") const {
        if (is_repairs_selection_)
            return {.summary = describe_change(selection_, environment_), .steps = repair_steps()};
        const auto is_unasked = [&](const RequestItem& item) {
            const auto is_for_item = [&](const WantedWheel& each) { return each.query.package() == item.package(); };
            return item.package() != package && !environment_.installed_version(item.package()) &&
                   std::ranges::none_of(needed_, is_for_item);
        };
        auto selection = selection_;
        std::erase_if(selection.wheels, [&](const SelectedWheel& each) { return is_unasked(each.item); });
        std::erase_if(selection.ordinary, is_unasked);
        std::erase_if(selection.builds, is_unasked);
        return torch_change_fix(selection, environment_, catalog_);
    }

    /// The query's package beside the report's torch, where that is not the installed one.
    std::optional<Suggestion> by_other_torch(const match::Query& query) const {
        if (!selection_.torch) return std::nullopt;
        const auto& package = query.package();
        Suggestion suggestion{.kind = Suggestion::Kind::torch};
        auto selection = selection_;
        if (provides(selection, package)) {
            suggestion.fix = change_of_torch(package);
        } else {
            auto request = request_for_wheels({query});
            require_torch(request, *selection_.torch);
            selection = select_for_advice(request, search_, input_.nodes);
            if (!selection.torch || !provides(selection, package)) return std::nullopt;
            suggestion.fix = torch_change_fix(selection, environment_, catalog_);
        }
        suggestion.wheel = wheel_in(selection, package);
        if (suggestion.wheel && selection.mended_by_torch.empty()) {
            suggestion.fix.summary += fmt::format(", which has {} wheel",
                                                  suggestion.wheel->release->official ? "an official" : "a community");
        } else if (std::ranges::count(selection.builds, package, &RequestItem::package) > 0) {
            suggestion.fix.summary += fmt::format(", then compile {}, which can take hours", package);
        }
        return suggestion;
    }

    /// Nothing where the remedy is not about a package with wheels, or conda is to replace the package.
    std::optional<WantedWheel> wheel_asked_by(const Remedy& remedy, const Environment& environment) const {
        WantedWheel wanted;
        auto& requirement = wanted.query.requirement;
        if (const auto* install = std::get_if<remedy::Install>(&remedy)) requirement.name = install->package;
        if (const auto* reinstall = std::get_if<remedy::Reinstall>(&remedy)) {
            requirement.name = reinstall->package;
            wanted.replaces = has_fallback(requirement.name, catalog_);
        }
        if (const auto* pin = std::get_if<remedy::Pin>(&remedy)) {
            requirement = {.name = pin->package, .specifier = pin->range};
            wanted.is_pinned = true;
        }
        const bool is_searched_for = input_.choice != nullptr && input_.choice->query.package() == requirement.name;
        if (is_searched_for && !wanted.is_pinned) wanted.query = input_.choice->query;
        const bool has_wheels = is_searched_for || catalog_.packages.has_wheels(requirement.name);
        return has_wheels && !conda_fix(requirement, environment) ? std::optional(wanted) : std::nullopt;
    }

    std::optional<Wheel> wheel_for_present_torch(const match::Query& query, const Environment& environment) {
        auto chosen = search_.has_unsupported_gpu(query.package()) ? std::nullopt : search_.choice_for(query).chosen;
        // An installed copy is one node's own, and may be replaced although no wheel fits all nodes.
        if (!chosen && input_.nodes.size() > 1 && environment.package(query.package()) != nullptr) {
            chosen = match::choose(input_.wheels, {environment}, query, catalog_).chosen;
        }
        return chosen ? std::optional(chosen->wheel) : std::nullopt;
    }

    /// Names the release to install, for a user who has only a log and may not have fa-doctor on that machine.
    std::string naming_release(const match::Query& query, const Environment& environment) const {
        const auto wheel =
            environment.installed ? std::nullopt : likely_wheel(query, environment, input_.wheels, catalog_);
        if (!wheel) return "";
        return fmt::format("for torch {} that is {} {}", environment.torch->version.public_version().str(),
                           query.package(), wheel->name.version.public_version().str());
    }

    /// `fa-doctor install` where a wheel fits, or too little is known to tell; else the first suggestion.
    Answer get_wheel(const WantedWheel& wanted, const Environment& environment) {
        const auto& query = wanted.query;
        const bool can_tell = can_tell_what_fits(environment);
        const auto wheel = !can_tell || other_torch_ != nullptr || moves_torch_
                               ? std::nullopt
                               : wheel_for_present_torch(query, environment);
        const bool is_open = !can_tell && !search_.has_unsupported_gpu(query.package());
        if (wheel || is_open) {
            const auto options = wanted.is_pinned || wanted.replaces ? Strings{"--reinstall"} : Strings();
            return {.fix = {.summary =
                                wanted.is_pinned ? "install " + query.requirement.str() : "install a build that fits",
                            .steps = {wheel_step(query, wheel, environment, catalog_, options)}},
                    .consequence = naming_release(query, environment)};
        }
        auto& ways = suggestions_for(query, !wanted.is_pinned);
        auto best = moves_torch_ ? std::ranges::find(ways, Suggestion::Kind::torch, &Suggestion::kind) : ways.end();
        // Another package is only ever suggested; it is not the fix for the one that was asked for.
        if (best == ways.end())
            best = std::ranges::find_if(
                ways, [](const Suggestion& way) { return way.kind != Suggestion::Kind::alternative; });
        if (best == ways.end()) return {};
        best->is_a_fix = true;
        return {.fix = best->fix, .replaces_advice = true};
    }

    /// Puts the change of torch, if there is one, before a fix that was made for the new torch.
    Answer after_torch_change(Fix fix, const std::string& package) const {
        if (!moves_torch_) return {.fix = std::move(fix)};
        auto change = change_of_torch();
        if (std::ranges::count(change.steps, package, &Step::package) == 0) {
            change.summary += ", then " + fix.summary;
            add_steps(change.steps, fix.steps, "");
        }
        return {.fix = std::move(change), .replaces_advice = true};
    }

    Answer resolve(const remedy::Install& wanted, const Environment& environment) {
        if (const auto wheel = wheel_asked_by(wanted, environment)) return get_wheel(*wheel, environment);
        if (auto by_conda = conda_fix({.name = wanted.package}, environment)) return {.fix = std::move(*by_conda)};
        return after_torch_change(install_fix(wanted, with_planned_torch(environment)), wanted.package);
    }

    Answer resolve(const remedy::Reinstall& wanted, const Environment& environment) {
        if (wanted.package == "torch" && environment.torch) {
            return moves_torch_ ? resolve(remedy::ChangeTorch{}, environment)
                                : Answer{.fix = restore_torch(environment, catalog_)};
        }
        if (const auto wheel = wheel_asked_by(wanted, environment)) return get_wheel(*wheel, environment);
        if (auto by_conda = conda_fix({.name = wanted.package}, environment)) return {.fix = std::move(*by_conda)};
        return after_torch_change(reinstall_fix(wanted, with_planned_torch(environment)), wanted.package);
    }

    Answer resolve(const remedy::Pin& wanted, const Environment& environment) {
        if (const auto wheel = wheel_asked_by(wanted, environment)) return get_wheel(*wheel, environment);
        const Requirement requirement{.name = wanted.package, .specifier = wanted.range};
        if (auto by_conda = conda_fix(requirement, environment)) return {.fix = std::move(*by_conda)};
        return {.fix = pin_fix(requirement, with_planned_torch(environment))};
    }

    Answer resolve(const remedy::Compile& wanted, const Environment& environment) const {
        const auto planned = with_planned_torch(environment);
        const Requirement requirement{.name = wanted.package};
        const auto* spec = catalog_.packages.find(wanted.package);
        const bool can_offer = planned.has_cuda_torch()
                                   ? !diagnose::source_build_obstacle(planned, requirement, {}, catalog_)
                                   : spec != nullptr && spec->build.on_pypi;
        if (!can_offer) {
            return {.fix = {.summary = "compile it against this torch, with --no-build-isolation --no-cache-dir"}};
        }
        return after_torch_change(own_build_fix(requirement, planned, catalog_), wanted.package);
    }

    Answer resolve(const remedy::ChangeTorch& /*wanted*/, const Environment& environment) const {
        if (!moves_torch_) return {};
        return {.fix = change_of_torch(), .consequence = consequence_of_change(selection_, environment)};
    }

    Answer resolve(const remedy::GetToolkit& wanted, const Environment& environment) const {
        return {.fix = toolkit_fix(wanted, with_planned_torch(environment), catalog_)};
    }

    static Answer resolve(const remedy::Restore& wanted, const Environment& environment) {
        return {.fix = restore_fix(wanted.package, environment)};
    }

    static Answer resolve(const remedy::Remove& wanted, const Environment& environment) {
        const RequestItem item{.requirement = {.name = wanted.package, .url = wanted.path}};
        return {.fix = {.summary = "remove it", .steps = removal_steps(std::vector{item}, environment)}};
    }

    Answer resolve(const remedy::Search& wanted, const Environment& environment) const {
        if (!wanted.log.empty()) {
            const auto& log = input_.log.empty() ? wanted.log : input_.log;
            return {
                .fix = {.steps = {manual_step(make_command(Command::Tool::doctor, {"fix", "--log", log, "--yes"}))}}};
        }
        auto command = input_.repair != nullptr ? fix_command(*input_.repair, environment)
                                                : make_command(Command::Tool::doctor, {"fix"});
        command.words.insert(command.words.end(), wanted.paths.begin(), wanted.paths.end());
        command.words.emplace_back("--yes");
        return {.fix = {.steps = {{.action = Step::Action::replace, .command = std::move(command)}}}};
    }

    static Answer resolve(const remedy::AddPackages& wanted, const Environment& environment) {
        return {.fix = {.summary = "install it", .steps = addition_steps(wanted.requirements, environment)}};
    }

    static Answer resolve(const remedy::GetCompiler& wanted, const Environment& environment) {
        return {.fix = compiler_fix(wanted, environment)};
    }

    static Answer resolve(const remedy::GetSystemPackage& wanted, const Environment& environment) {
        const auto command = system_command(wanted, environment);
        return {.fix = {.steps = command ? Steps{manual_step(*command)} : Steps()},
                .consequence = command && !environment.host && wanted.rpm != wanted.apt
                                   ? "with dnf, the package is " + wanted.rpm
                                   : ""};
    }

    static Answer resolve(const remedy::SetVariable& wanted, const Environment& /*environment*/) {
        return {.fix = {.steps = {variables_step({wanted.assignment})}}};
    }

    static Answer resolve(const remedy::Manual& wanted, const Environment& /*environment*/) {
        return {.fix = {.steps = {manual_step(wanted.command)}}};
    }

    const AdviceInput& input_;
    const Environment& environment_;
    const Catalog& catalog_;
    WheelSearch search_;
    std::vector<WantedWheel> needed_;                   // by errors and warnings; a note's steps stay out of the plan
    const remedy::ChangeTorch* other_torch_ = nullptr;  // torch is absent, or cannot run here
    Selection selection_;                               // its torch is the only one that the report names
    bool is_repairs_selection_ = false;
    bool moves_torch_ = false;  // the fixes install that torch; otherwise it is only suggested
    std::map<std::pair<std::string, bool>, std::vector<Suggestion>> suggestions_;
};

/// The `install` for the chosen wheel. Nothing if a working copy is as new.
std::optional<Command> install_command(const Findings& findings, const AdviceInput& input, bool works) {
    const auto& choice = *input.choice;
    const auto* installed = input.nodes.front().package(choice.query.package());
    auto words = install_words(choice.query, input.catalog);
    if (installed != nullptr && installed->installer == "conda") words.emplace_back("--force");
    if (works) {
        if (installed == nullptr || choice.chosen->is_last_resort() ||
            choice.chosen->wheel.name.version.compare_public(installed->version) <= 0) {
            return std::nullopt;
        }
        words.emplace_back("--upgrade");
    }
    // No wheel is offered while torch must be replaced or mended.
    const auto blames_torch = [](const Finding& finding) {
        return asks_for_other_torch(finding) || (finding.package == "torch" && finding.severity == Severity::error);
    };
    if (std::ranges::any_of(findings, blames_torch)) return std::nullopt;
    return make_command(Command::Tool::doctor, words);
}

}  // namespace

Advice advise(const Findings& findings, const AdviceInput& input) {
    FixWriter writer(findings, input);
    Advice advice;
    for (const auto& finding : findings) {
        const bool has_just_failed =
            finding.code == Code::torch_newer_than_index && has_code(findings, Code::index_stale);
        advice.findings.push_back({.finding = finding, .fix = has_just_failed ? Fix() : writer.fix_for(finding)});
    }
    if (const auto* choice = input.choice) {
        const bool works = needs_no_wheel(input);
        if (choice->ranking.fitting.empty() && !works) advice.suggestions = writer.suggestions_for(choice->query, true);
        for (auto& suggestion : advice.suggestions) {
            // The advice of gpu.unsupported already says to go without.
            if (suggestion.kind == Suggestion::Kind::without && has_code(findings, Code::gpu_unsupported)) {
                suggestion.is_a_fix = true;
            }
        }
        if (choice->chosen && input.offers_install) {
            advice.install_command = install_command(findings, input, works);
        }
    }
    const auto is_automatic = [](const AdvisedFinding& each) { return each.fix.is_automatic; };
    if (std::ranges::any_of(advice.findings, is_automatic) && follows_repair(input))
        advice.fix_command = fix_command(*input.repair, input.nodes.front());
    advice.plan = assemble(advice.findings, input.nodes.front(), writer.planned_torch());
    advice.next = choose_next_step(advice, input);
    return advice;
}

}  // namespace fa_doctor::plan
