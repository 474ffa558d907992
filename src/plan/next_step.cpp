#include "fa_doctor/plan/next_step.hpp"

#include <fmt/core.h>

#include <utility>

#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/plan/packages.hpp"

namespace fa_doctor::plan {
namespace {

/// The fix's summary. It starts with the finding's, unless the verdict just above shows that finding.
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

std::optional<NextStep> for_findings_of(Severity severity, const Advice& advice, const AdviceInput& input) {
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
        NextStep next{.fix = fix};
        next.fix.summary = words_for(index, advice);
        if (input.nodes.size() > 1 && finding.code != Code::nodes_differ)
            next.fix.summary = fmt::format("on {}, {}", input.nodes[finding.node].node, next.fix.summary);
        next.findings = {index};
        next.node = finding.node;
        return next;
    }
    return std::nullopt;
}

std::optional<NextStep> for_lack_of_wheel(const Advice& advice, const AdviceInput& input) {
    const auto& ways = advice.suggestions;
    const auto best =
        std::ranges::find_if(ways, [](const Suggestion& way) { return way.kind != Suggestion::Kind::alternative; });
    if (best == ways.end()) return std::nullopt;
    NextStep next{.fix = best->fix};
    const auto stale = std::ranges::find_if(advice.findings, [](const AdvisedFinding& each) {
        return each.finding.code == Code::torch_newer_than_index && !each.fix.steps.empty();
    });
    const auto& steps = best->fix.steps;
    const bool is_by_install = best->kind == Suggestion::Kind::torch && best->wheel && input.nodes.front().installed &&
                               steps.front().command->tool == Command::Tool::doctor;
    // `install` refreshes the lists first, and keeps this torch if they then have a wheel for it.
    if (stale != advice.findings.end() && is_by_install) {
        const Strings words{"install", input.choice->query.requirement.str(), "--change-torch"};
        next = next_command("look for a newer wheel, and failing that change to torch " +
                                Version(steps.front().to).public_version().str(),
                            make_command(Command::Tool::doctor, words));
        next.findings = {static_cast<size_t>(stale - advice.findings.begin())};
    }
    next.suggestion = best - ways.begin();
    return next;
}

std::optional<NextStep> for_chosen_wheel(const Advice& advice, const AdviceInput& input) {
    const auto& [choice, machine] = std::tie(*input.choice, input.nodes.front());
    const auto& package = choice.query.package();
    if (diagnose::works_everywhere(input.nodes, package, input.catalog)) return std::nullopt;
    if (advice.install_command) return next_command("install it", *advice.install_command);
    if (advice.plan.changes_torch) return std::nullopt;
    return NextStep{.fix = {.summary = "install it, on that machine",
                            .steps = {wheel_step(choice.query, choice.chosen->wheel, machine, input.catalog)}}};
}

}  // namespace

std::optional<NextStep> choose_next_step(const Advice& advice, const AdviceInput& input) {
    const auto is_error = [](const AdvisedFinding& each) { return each.finding.severity == Severity::error; };
    if (std::ranges::any_of(advice.findings, is_error)) return for_findings_of(Severity::error, advice, input);
    if (auto next = for_findings_of(Severity::warning, advice, input)) return next;
    if (input.choice == nullptr) return std::nullopt;
    return input.choice->chosen ? for_chosen_wheel(advice, input) : for_lack_of_wheel(advice, input);
}

NextStep next_command(std::string summary, Command command) {
    return {.fix = {.summary = std::move(summary), .steps = {{.command = std::move(command)}}}};
}

}  // namespace fa_doctor::plan
