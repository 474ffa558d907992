#include "fa_doctor/plan/next_step.hpp"

#include <fmt/core.h>

#include <utility>

#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/plan/packages.hpp"

namespace fa_doctor::plan {
namespace {

using Tool = Command::Tool;

/// `install` with the torch and the wheels of these steps. Nothing unless they change torch and it can do them all.
std::optional<Command> install_with_torch(const Steps& steps, const Environment& machine, const Situation& situation) {
    const bool is_within_reach = machine.installed && !machine.is_windows() && !machine.is_condas("torch");
    if (!is_within_reach || steps.empty()) return std::nullopt;
    const auto& torch = steps.front();
    if (torch.package != "torch" || torch.from == torch.to || !torch.command ||
        torch.command->tool != Tool::installer_add) {
        return std::nullopt;
    }
    Command command{.tool = Tool::doctor, .words = {"install", torch.command->words.front()}};
    for (auto step = steps.begin() + 1; step != steps.end(); ++step) {
        if (!step->command) continue;  // a companion of torch's, which `install` moves by itself
        if (step->command->tool != Tool::doctor || step->action == Step::Action::build) return std::nullopt;
        const auto* choice = situation.choice;
        const bool is_searched_for = choice != nullptr && choice->query.package() == step->package;
        command.words.emplace_back(is_searched_for ? choice->query.requirement.str() : step->package);
    }
    return command;
}

NextStep shortest_form(const Fix& fix, const Environment& machine, const Situation& situation) {
    const auto command = install_with_torch(fix.steps, machine, situation);
    return command ? next_command(fix.summary, *command) : NextStep{.fix = fix};
}

/// Puts the finding before the fix's summary, unless the verdict shows it: the first error, or the warning that is
/// answered.
std::string words_for(size_t index, const Advice& advice) {
    const auto& [finding, fix] = advice.findings[index];
    const bool is_in_verdict = index == 0 || finding.severity == Severity::warning;
    return is_in_verdict ? fix.summary : fmt::format("since {}, {}", finding.summary, fix.summary);
}

NextStep by_fix_command(const Advice& advice) {
    std::vector<size_t> mended;
    Strings summaries;
    for (size_t index = 0; index < advice.findings.size(); ++index) {
        if (!advice.findings[index].fix.is_automatic) continue;
        mended.push_back(index);
        add_once(summaries, advice.findings[index].fix.summary);
    }
    const auto is_fault = [](const AdvisedFinding& each) { return each.finding.severity != Severity::note; };
    const bool mends_all = std::cmp_greater_equal(mended.size(), std::ranges::count_if(advice.findings, is_fault));
    const auto together = fmt::format("mend {} in one step, which is undone if it fails",
                                      mends_all ? "them all" : fmt::format("{} of these", mended.size()));
    auto next = next_command(summaries.size() == 1 ? words_for(mended.front(), advice) : together, *advice.fix_command);
    next.findings = mended;
    return next;
}

std::optional<NextStep> for_findings_of(Severity severity, const Advice& advice, const Situation& situation) {
    const auto& findings = advice.findings;
    const auto is_automatic = [&](const AdvisedFinding& each) {
        return each.finding.severity == severity && each.fix.is_automatic;
    };
    if (advice.fix_command && std::ranges::any_of(findings, is_automatic)) return by_fix_command(advice);
    const bool has_steps = std::ranges::any_of(findings, [&](const AdvisedFinding& each) {
        return each.finding.severity == severity && each.finding.code != Code::gpu_unsupported &&
               !each.fix.steps.empty();
    });
    for (size_t index = 0; index < findings.size(); ++index) {
        const auto& [finding, fix] = findings[index];
        // Going without a package can wait for a fault that has a cure.
        if (finding.code == Code::gpu_unsupported && has_steps) continue;
        const bool has_answer = severity == Severity::error ? !fix.summary.empty() : !fix.steps.empty();
        if (finding.severity != severity || !has_answer || finding.code == Code::torch_newer_than_index) continue;
        auto next = shortest_form(fix, situation.nodes[finding.node], situation);
        next.fix.summary = words_for(index, advice);
        if (situation.nodes.size() > 1 && finding.code != Code::nodes_differ)
            next.fix.summary = fmt::format("on {}, {}", situation.nodes[finding.node].node, next.fix.summary);
        next.findings = {index};
        next.node = finding.node;
        return next;
    }
    return std::nullopt;
}

std::optional<NextStep> for_lack_of_wheel(const Advice& advice, const Situation& situation) {
    const auto& ways = advice.suggestions;
    const auto best =
        std::ranges::find_if(ways, [](const Suggestion& way) { return way.kind != Suggestion::Kind::alternative; });
    if (best == ways.end()) return std::nullopt;
    const auto& machine = situation.nodes.front();
    auto next = shortest_form(best->fix, machine, situation);
    const auto stale = std::ranges::find_if(advice.findings, [](const AdvisedFinding& each) {
        return each.finding.code == Code::torch_newer_than_index && !each.fix.steps.empty();
    });
    // `install` refreshes the lists first, and keeps this torch if they then have a wheel for it.
    if (stale != advice.findings.end() && install_with_torch(best->fix.steps, machine, situation)) {
        const Strings words{"install", situation.choice->query.requirement.str(), "--change-torch"};
        next = next_command("look for a newer wheel, and failing that change to torch " +
                                Version(best->fix.steps.front().to).public_version().str(),
                            make_command(Tool::doctor, words));
        next.findings = {static_cast<size_t>(stale - advice.findings.begin())};
    }
    next.suggestion = best - ways.begin();
    return next;
}

std::optional<NextStep> for_chosen_wheel(const Advice& advice, const Situation& situation) {
    const auto& [choice, machine] = std::tie(*situation.choice, situation.nodes.front());
    const auto& package = choice.query.package();
    if (diagnose::works_everywhere(situation.nodes, package, situation.knowledge)) return std::nullopt;
    if (advice.install_command) return next_command("install it", *advice.install_command);
    if (advice.plan.changes_torch) return std::nullopt;
    return NextStep{.fix = {.summary = "install it, on that machine",
                            .steps = {wheel_step(choice.query, choice.chosen->wheel, machine, situation.knowledge)}}};
}

}  // namespace

std::optional<NextStep> choose_next_step(const Advice& advice, const Situation& situation) {
    const auto is_error = [](const AdvisedFinding& each) { return each.finding.severity == Severity::error; };
    if (std::ranges::any_of(advice.findings, is_error)) return for_findings_of(Severity::error, advice, situation);
    if (auto next = for_findings_of(Severity::warning, advice, situation)) return next;
    if (situation.choice == nullptr) return std::nullopt;
    return situation.choice->chosen ? for_chosen_wheel(advice, situation) : for_lack_of_wheel(advice, situation);
}

NextStep next_command(std::string summary, Command command) {
    return {.fix = {.summary = std::move(summary), .steps = {{.command = std::move(command)}}}};
}

}  // namespace fa_doctor::plan
