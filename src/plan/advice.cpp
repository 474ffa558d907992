#include "fa_doctor/plan/advice.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/next_step.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/pip_alone.hpp"
#include "fa_doctor/plan/routes.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "fa_doctor/plan/survival.hpp"
#include "fa_doctor/plan/tools.hpp"

namespace fa_doctor::plan {
namespace {

/// What one remedy came to.
struct Answer {
    Fix fix;
    std::string consequence;       // said whatever the finding's own advice is
    bool replaces_advice = false;  // it is not what the finding's advice describes, so its own summary is shown
};

bool asks_for_other_torch(const Finding& finding) {
    return std::ranges::any_of(
        finding.remedies, [](const Remedy& remedy) { return std::holds_alternative<remedy::ChangeTorch>(remedy); });
}

/// The torch that `fix` would install. It does not count where the command is after a package that is absent, since
/// `fix` would not look for that one's wheel.
std::optional<TorchBuild> torch_of_repair(const Situation& situation) {
    const auto* repair = situation.repair;
    if (repair == nullptr || !repair->selection.torch) return std::nullopt;
    const auto wanted = situation.choice != nullptr ? situation.choice->query : situation.wanted;
    const bool wants_more = wanted && !situation.nodes.front().installed_version(wanted->package());
    return wants_more && repair->request.other_torch ? std::nullopt : repair->selection.torch->build;
}

/// The repair's torch, or the one within the bounds that a log gave.
std::optional<TorchBuild> settled_torch(const Findings& findings, const Situation& situation) {
    if (auto torch = torch_of_repair(situation)) return torch;
    for (const auto& finding : findings) {
        for (const auto& remedy : finding.remedies) {
            const auto* wanted = std::get_if<remedy::ChangeTorch>(&remedy);
            if (wanted != nullptr && (!wanted->range.empty() || wanted->hardware_is_unknown))
                return torch_within(*wanted, situation.nodes, situation.knowledge);
        }
    }
    return std::nullopt;
}

Command fix_command(const Repair& repair) {
    Strings words{"fix"};
    append(words, repair.named);
    if (repair.selection.torch) words.emplace_back("--change-torch");
    return make_command(Command::Tool::doctor, words);
}

class Adviser {
public:
    Adviser(const Findings& findings, const Situation& situation)
        : situation_(situation),
          knowledge_(situation.knowledge),
          torch_must_change_(std::ranges::any_of(findings, asks_for_other_torch)),
          routes_(situation, torch_must_change_, settled_torch(findings, situation)) {
        // Settled before any fix is made, since every fix must be for the torch that the plan leaves.
        const bool wheel_needs_it =
            std::ranges::any_of(findings, [&](const Finding& each) { return is_best_met_by_other_torch(each); });
        moves_torch_ = (torch_must_change_ || wheel_needs_it || torch_of_repair(situation)) && routes_.chosen_torch();
    }

    Fix fix_for(const Finding& finding) {
        const auto& environment = situation_.nodes.at(finding.node);
        const auto* repair = situation_.repair;
        Fix fix{.summary = finding.advice,
                .is_automatic = repair != nullptr && repair->mends(finding, environment, knowledge_)};
        if (fix.is_automatic && !repair->selection.mended_by_torch.empty()) return going_back(*repair, environment);
        std::string consequence;
        for (const auto& remedy : finding.remedies) {
            auto answer = std::visit([&](const auto& wanted) { return resolve(wanted, environment); }, remedy);
            if (answer.replaces_advice && answer.fix.steps.empty() && !fix.steps.empty()) continue;
            if (answer.replaces_advice || fix.summary.empty()) fix.summary = answer.fix.summary;
            if (answer.replaces_advice || consequence.empty()) consequence = answer.consequence;
            if (answer.fix.with_root) fix.with_root = answer.fix.with_root;
            add_steps(fix.steps, answer.fix.steps, finding.summary);
        }
        if (!consequence.empty() && !finding.advice.empty()) fix.summary += "; " + consequence;
        return fix;
    }

    std::vector<Suggestion> suggestions() {
        return routes_.suggestions_for(situation_.choice->query, Loosening::allowed);
    }

    /// The environment with the torch that the plan leaves.
    Environment with_planned_torch(const Environment& environment) const {
        return moves_torch_ ? with_torch(environment, *routes_.chosen_torch(), knowledge_) : environment;
    }

private:
    /// The installer alone would leave the libraries that the later torch's packages overwrote, so this is left to
    /// `fix`.
    Fix going_back(const Repair& repair, const Environment& environment) const {
        auto steps = plan_of(repair.selection, environment, knowledge_).steps;
        for (auto& step : steps) step.command.reset();
        std::ranges::stable_partition(steps, [](const Step& step) { return step.package == "torch"; });
        steps.front().command = fix_command(repair);
        steps.front().command->words.emplace_back("--yes");
        return {.summary = describe_going_back(repair.selection, environment), .steps = steps, .is_automatic = true};
    }

    /// A wheel that a remedy asks for.
    struct WheelWish {
        match::Query query;
        const char* summary = "install a build that fits";
        bool is_pinned = false;  // another package set the range, so it may not be loosened
    };

    match::Query query_for(const std::string& package) const {
        const auto* choice = situation_.choice;
        return choice != nullptr && choice->query.package() == package ? choice->query
                                                                       : match::Query{.requirement = {.name = package}};
    }

    /// Nothing where the remedy is not about a package with wheels, or conda is to replace it.
    std::optional<WheelWish> wish_of(const Remedy& remedy, const Environment& environment) const {
        std::optional<WheelWish> wish;
        if (const auto* install = std::get_if<remedy::Install>(&remedy)) wish = {.query = query_for(install->package)};
        if (const auto* reinstall = std::get_if<remedy::Reinstall>(&remedy)) {
            wish = {.query = query_for(reinstall->package)};
        }
        if (const auto* pin = std::get_if<remedy::Pin>(&remedy)) {
            wish = {.query = {.requirement = {.name = pin->package, .specifier = pin->range}},
                    .summary = "install a version in that range",
                    .is_pinned = true};
        }
        const bool is_searched_for =
            wish && situation_.choice != nullptr && situation_.choice->query.package() == wish->query.package();
        const bool is_ours = wish && (knowledge_.packages.has_wheels(wish->query.package()) || is_searched_for) &&
                             !conda_fix(wish->query.requirement, environment);
        return is_ours ? wish : std::nullopt;
    }

    static bool can_tell_what_fits(const Environment& environment) {
        return environment.python && !environment.torch.is_unknown() &&
               !(environment.torch && environment.torch->cuda.is_unknown());
    }

    std::optional<Wheel> wheel_for_present_torch(const match::Query& query, const Environment& environment) {
        auto chosen = routes_.is_hopeless(query.package()) ? std::nullopt : routes_.choice_for(query).chosen;
        // An installed copy is one node's own, and may be replaced although no wheel fits all nodes.
        if (!chosen && situation_.nodes.size() > 1 && environment.package(query.package()) != nullptr) {
            chosen = match::choose(situation_.wheels, {environment}, query, knowledge_).chosen;
        }
        return chosen ? std::optional(chosen->wheel) : std::nullopt;
    }

    std::vector<Suggestion>& ways_to(const WheelWish& wish) {
        return routes_.suggestions_for(wish.query, wish.is_pinned ? Loosening::forbidden : Loosening::allowed);
    }

    /// Notes do not count, since their steps stay out of the plan.
    bool is_best_met_by_other_torch(const Finding& finding) {
        const auto& environment = situation_.nodes.at(finding.node);
        if (finding.severity == Severity::note || !can_tell_what_fits(environment)) return false;
        return std::ranges::any_of(finding.remedies, [&](const Remedy& remedy) {
            const auto wish = wish_of(remedy, environment);
            if (!wish || wheel_for_present_torch(wish->query, environment)) return false;
            const auto& ways = ways_to(*wish);
            return !ways.empty() && ways.front().kind == Suggestion::Kind::torch;
        });
    }

    /// Names the release to install, for a user who has only a log and may not have fa-doctor on that machine.
    std::string naming_release(const match::Query& query, const Environment& environment) const {
        const auto wheel =
            environment.installed ? std::nullopt : likely_wheel(query, environment, situation_.wheels, knowledge_);
        if (!wheel) return "";
        return fmt::format("for torch {} that is {} {}", environment.torch->version.public_version().str(),
                           query.package(), wheel->name.version.public_version().str());
    }

    /// `fa-doctor install` is offered only where a wheel fits, or too little is known to tell.
    Answer get_wheel(const WheelWish& wish, const Environment& environment) {
        const bool can_tell = can_tell_what_fits(environment);
        const auto wheel = !can_tell || torch_must_change_ || moves_torch_
                               ? std::nullopt
                               : wheel_for_present_torch(wish.query, environment);
        const bool is_open = !can_tell && !routes_.is_hopeless(wish.query.package());
        if (is_open && environment.is_windows()) {
            if (auto fix = by_pip_alone(wish.query, environment, situation_.wheels, knowledge_))
                return {.fix = *fix,
                        .consequence = fix->steps.front().action == Step::Action::manual ? fix->summary : ""};
        } else if (wheel || is_open) {
            const auto options = wish.is_pinned ? Strings{"--reinstall"} : Strings();
            return {.fix = {.summary = wish.summary,
                            .steps = {wheel_step(wish.query, wheel, environment, knowledge_, options)}},
                    .consequence = naming_release(wish.query, environment)};
        }
        auto& ways = ways_to(wish);
        auto best = moves_torch_ ? std::ranges::find(ways, Suggestion::Kind::torch, &Suggestion::kind) : ways.end();
        // Another package is only ever suggested; it is not the fix for the one that was asked for.
        if (best == ways.end())
            best = std::ranges::find_if(
                ways, [](const Suggestion& way) { return way.kind != Suggestion::Kind::alternative; });
        if (best == ways.end()) return {};
        best->is_a_fix = true;
        return {.fix = best->fix, .replaces_advice = true};
    }

    /// A fix that was made for the planned torch. Where that is another one, the change comes first and is said.
    Answer after_torch_change(Fix fix, const std::string& package, const Environment& environment) const {
        if (!moves_torch_) return {.fix = std::move(fix)};
        auto change = torch_change_fix(*routes_.chosen_torch(), environment, knowledge_);
        const bool is_companion = std::ranges::count(change.steps, package, &Step::package) > 0;
        if (!is_companion) {
            change.summary += ", then " + fix.summary;
            add_steps(change.steps, fix.steps, "");
        }
        return {.fix = std::move(change), .replaces_advice = true};
    }

    Answer resolve(const remedy::Install& wanted, const Environment& environment) {
        if (const auto wish = wish_of(wanted, environment)) return get_wheel(*wish, environment);
        if (auto by_conda = conda_fix({.name = wanted.package}, environment)) return {.fix = std::move(*by_conda)};
        return after_torch_change(install_fix(wanted, with_planned_torch(environment)), wanted.package, environment);
    }

    Answer resolve(const remedy::Reinstall& wanted, const Environment& environment) {
        if (wanted.package == "torch" && environment.torch) {
            return moves_torch_ ? resolve(remedy::ChangeTorch{}, environment)
                                : Answer{.fix = restore_torch(environment, knowledge_)};
        }
        if (const auto wish = wish_of(wanted, environment)) {
            auto answer = get_wheel(*wish, environment);
            auto& steps = answer.fix.steps;
            // pip would take the broken copy for the wanted one, if their versions agree.
            const auto adding = std::ranges::find(steps, wanted.package, &Step::package);
            if (environment.is_windows() && adding != steps.end() && adding->command)
                steps.insert(adding, removal_steps({wanted.package}, environment).front());
            return answer;
        }
        if (auto by_conda = conda_fix({.name = wanted.package}, environment)) return {.fix = std::move(*by_conda)};
        return after_torch_change(reinstall_fix(wanted, with_planned_torch(environment)), wanted.package, environment);
    }

    Answer resolve(const remedy::Pin& wanted, const Environment& environment) {
        if (const auto wish = wish_of(wanted, environment)) return get_wheel(*wish, environment);
        const Requirement requirement{.name = wanted.package, .specifier = wanted.range};
        if (auto by_conda = conda_fix(requirement, environment)) return {.fix = std::move(*by_conda)};
        return {.fix = pin_fix(requirement, with_planned_torch(environment))};
    }

    Answer resolve(const remedy::Compile& wanted, const Environment& environment) const {
        const auto planned = with_planned_torch(environment);
        const Requirement requirement{.name = wanted.package};
        const auto* spec = knowledge_.packages.find(wanted.package);
        const bool can_offer = planned.has_cuda_torch()
                                   ? !diagnose::source_build_obstacle(planned, requirement, {}, knowledge_)
                                   : spec != nullptr && spec->build.on_pypi;
        if (!can_offer) {
            return {.fix = {.summary = "compile it against this torch, with --no-build-isolation --no-cache-dir"}};
        }
        return after_torch_change(own_build_fix(requirement, planned, knowledge_), wanted.package, environment);
    }

    Answer resolve(const remedy::ChangeTorch& /*wanted*/, const Environment& environment) {
        if (!moves_torch_) return {};
        const auto& build = *routes_.chosen_torch();
        Answer answer{.fix = torch_change_fix(build, environment, knowledge_),
                      .consequence = change_of_version(build, environment)};
        Strings left_broken;
        const auto planned = with_planned_torch(environment);
        for (const auto& package : tied_to_torch(environment, knowledge_)) {
            if (std::ranges::count(answer.fix.steps, package, &Step::package) > 0 ||
                would_work_beside(package, environment, planned, knowledge_))
                continue;
            const auto wish = wish_of(remedy::Reinstall{.package = package}, environment);
            const auto way = wish && !routes_.is_hopeless(package) ? routes_.by_other_torch(wish->query) : std::nullopt;
            way ? add_steps(answer.fix.steps, way->fix.steps, "it must be built for the new torch")
                : left_broken.push_back(package);
        }
        if (!left_broken.empty()) {
            answer.consequence +=
                fmt::format("{}{} will need a build for the new torch", answer.consequence.empty() ? "" : ", and ",
                            text::join(left_broken, ", "));
        }
        return answer;
    }

    Answer resolve(const remedy::GetToolkit& wanted, const Environment& environment) const {
        return {.fix = toolkit_fix(wanted, with_planned_torch(environment), knowledge_)};
    }

    static Answer resolve(const remedy::Restore& wanted, const Environment& environment) {
        return {.fix = restore_fix(wanted.package, environment)};
    }

    static Answer resolve(const remedy::Remove& wanted, const Environment& environment) {
        return {.fix = {.summary = "remove it", .steps = removal_steps({wanted.package}, environment)}};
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

    const Situation& situation_;
    const Knowledge& knowledge_;
    bool torch_must_change_;  // it is absent, or cannot run here
    Routes routes_;
    bool moves_torch_ = false;  // because it must, or as the best way to a wheel
};

/// The `install` that would put the chosen wheel in, where that is of use.
std::optional<Command> install_command(const Findings& findings, const Situation& situation, bool works) {
    const auto& choice = *situation.choice;
    const auto* installed = situation.nodes.front().package(choice.query.package());
    auto words = install_words(choice.query, situation.knowledge);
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

Advice advise(const Findings& findings, const Situation& situation) {
    Adviser adviser(findings, situation);
    Advice advice;
    for (const auto& finding : findings) {
        const bool has_just_failed =
            finding.code == Code::torch_newer_than_index && has_code(findings, Code::index_stale);
        advice.findings.push_back({.finding = finding, .fix = has_just_failed ? Fix() : adviser.fix_for(finding)});
    }
    if (const auto* choice = situation.choice) {
        const bool works = situation.keeps_working_copy &&
                           diagnose::works_everywhere(situation.nodes, choice->query.package(), situation.knowledge);
        if (choice->ranking.fitting.empty() && !works) advice.suggestions = adviser.suggestions();
        for (auto& suggestion : advice.suggestions) {
            // That finding's own advice is to go without.
            if (suggestion.kind == Suggestion::Kind::without && has_code(findings, Code::gpu_unsupported)) {
                suggestion.is_a_fix = true;
            }
        }
        if (choice->chosen && situation.offers_install) {
            advice.install_command = install_command(findings, situation, works);
        }
    }
    const auto is_automatic = [](const AdvisedFinding& each) { return each.fix.is_automatic; };
    if (std::ranges::any_of(advice.findings, is_automatic) &&
        (!situation.repair->selection.torch || torch_of_repair(situation))) {
        advice.fix_command = fix_command(*situation.repair);
    }
    advice.plan = assemble(advice.findings, adviser.with_planned_torch(situation.nodes.front()));
    advice.next = choose_next_step(advice, situation);
    return advice;
}

}  // namespace fa_doctor::plan
