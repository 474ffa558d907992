#include "fa_doctor/plan/assembly.hpp"

namespace fa_doctor::plan {

void add_steps(Steps& steps, const Steps& more, const std::string& why) {
    for (auto step : more) {
        const auto is_same = [&](const Step& other) {
            return other.action == step.action && other.package == step.package && other.command == step.command;
        };
        if (step.why.empty()) step.why = why;
        if (std::ranges::none_of(steps, is_same)) steps.push_back(std::move(step));
    }
}

Steps done_by(Steps steps, Command command) {
    for (auto& step : steps) step.command.reset();
    std::ranges::stable_partition(steps, [](const Step& step) { return step.package == "torch"; });
    if (!steps.empty()) steps.front().command = std::move(command);
    return steps;
}

Environment after_steps(Environment environment, const Steps& steps) {
    for (const auto& step : steps) {
        if (step.action == Step::Action::manual || (step.package.empty() && step.url.empty())) continue;
        std::erase_if(environment.leftovers, [&](const Leftover& each) {
            return each.package == step.package || text::file_name(each.path) == step.package;
        });
        if (step.package == "torch") {
            if (environment.torch) environment.torch->failure.reset();
            continue;
        }
        environment.packages.erase(step.package);
        std::erase_if(environment.damage, [&](const Damage& damage) { return damage.package == step.package; });
        // The new copy's pins are unknown, and so is a version that the installer chooses.
        std::erase_if(environment.dependencies, [&](const Dependency& dependency) {
            return dependency.required_by == step.package || (dependency.package == step.package && step.to.empty());
        });
        if (!environment.installed) continue;
        if (step.action == Step::Action::remove) {
            environment.installed->erase(step.package);
        } else {
            (*environment.installed)[step.package] = step.to;
        }
    }
    return environment;
}

Plan with_manual_steps(Plan plan, const std::vector<AdvisedFinding>& findings) {
    plan.complete = true;
    for (const auto& [finding, fix] : findings) {
        if (finding.severity == Severity::note) continue;
        Steps manual;
        for (auto step : fix.steps) {
            if (!step.command || (fix.is_automatic && step.action != Step::Action::manual)) continue;
            step.action = Step::Action::manual;
            manual.push_back(std::move(step));
        }
        add_steps(plan.steps, manual, finding.summary);
        if (finding.severity != Severity::error || !fix.steps.empty() || fix.is_automatic) continue;
        plan.complete = false;
        if (!fix.summary.empty())
            plan.steps.push_back({.package = finding.package, .why = finding.summary + "; " + fix.summary});
    }
    return plan;
}

void merge_steps(Steps& steps, const Steps& later) {
    for (const auto& step : later) {
        const auto earlier = std::ranges::find(steps, step.package, &Step::package);
        if (earlier == steps.end()) {
            steps.push_back(step);
            continue;
        }
        const auto first = std::exchange(*earlier, step);
        earlier->from = first.from;
        if (step.action == Step::Action::replace) earlier->action = first.action;
        append(earlier->edited_files, first.edited_files);
    }
}

bool leaves_an_error(const std::vector<AdvisedFinding>& findings) {
    return std::ranges::any_of(findings, [](const AdvisedFinding& each) {
        const bool is_mended =
            each.fix.is_automatic && std::ranges::count(each.fix.steps, Step::Action::manual, &Step::action) == 0;
        return each.finding.severity == Severity::error && !is_mended;
    });
}

Plan assemble(const std::vector<AdvisedFinding>& findings, Environment environment, const SelectedTorch* torch) {
    Plan plan;
    for (const auto& [finding, fix] : findings) {
        if (finding.severity == Severity::error && fix.steps.empty()) plan.complete = false;
        if (finding.severity != Severity::note) add_steps(plan.steps, fix.steps, finding.summary);
    }
    const auto is_torch_or_its_dependency = [](const Step& step) { return step.package == "torch"; };
    // A step without a command belongs to the one before it, and moves with it.
    std::vector<std::pair<int, Step>> ranked;
    for (auto& step : plan.steps) {
        const int rank = !step.command && !ranked.empty()      ? ranked.back().first
                         : step.action == Step::Action::manual ? 0
                         : is_torch_or_its_dependency(step)    ? 1
                                                               : 2;
        ranked.emplace_back(rank, std::move(step));
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<int, Step>::first);
    plan.steps.clear();
    for (auto& entry : ranked) plan.steps.push_back(std::move(entry.second));
    plan.changes_torch = torch != nullptr && std::ranges::any_of(plan.steps, is_torch_or_its_dependency);
    if (torch != nullptr) environment = with_torch(std::move(environment), torch->torch);
    plan.after = after_steps(std::move(environment), plan.steps);
    return plan;
}

}  // namespace fa_doctor::plan
