#include "fa_doctor/install/stack_job.hpp"

#include <fmt/core.h>

#include <functional>

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/install/build.hpp"
#include "fa_doctor/install/projects.hpp"
#include "fa_doctor/install/proof.hpp"
#include "fa_doctor/install/stage.hpp"
#include "fa_doctor/install/transaction.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/probe/damage.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::install {
namespace {

using Kind = StackEnd;

constexpr uint64_t smallest_cuda_torch = 5'000'000'000;  // unpacked, with NVIDIA's libraries
constexpr uint64_t usual_inflation = 3;

uint64_t installed_size(const std::string& name, const probe::Machine& machine) {
    const auto* distribution = probe::find_distribution(machine.distributions, name);
    const auto record = distribution != nullptr ? distribution->record() : "";
    uint64_t bytes = 0;
    for (const auto line : text::split(record, '\n')) bytes += RecordRow::parse(line).size.value_or(0);
    return bytes;
}

/// The old files stay until the commit, so the new ones need room beside them. They are taken to be as large.
void require_room(const plan::Selection& stack, const StackJob& job) {
    const auto& environment = job.nodes.front();
    uint64_t fetched = 0;
    for (const auto& wish : stack.ordinary) fetched += installed_size(wish.package(), job.machine);
    if (stack.torch && environment.has_cuda_torch()) {
        for (const auto& distribution : job.machine.distributions) {
            const auto& name = distribution.metadata.name;
            if (probe::is_part_of_torch(name, environment.torch_needs)) fetched += installed_size(name, job.machine);
        }
    } else if (stack.torch && stack.torch->torch.cuda && !job.downloads.network.offline) {
        fetched += smallest_cuda_torch;
    }
    uint64_t unpacked = 0;
    for (const auto& order : stack.wheels) unpacked += order.choice.chosen->wheel.size.value_or(0) * usual_inflation;
    sys::require_space(job.target.site(), fetched + unpacked);
    if (!job.installer.is_uv())
        sys::require_space(sys::temporary_folder(), fetched / usual_inflation);  // pip's downloads
}

/// The machine as it would be with a closure's changes, probed again only when those differ.
class Preview {
public:
    Preview(Stage& stage, const StackJob& job) : stage_(stage), job_(job) {}

    probe::Machine& operator()(const Closure& closure) {
        if (machine_ && state_ == closure.state()) return *machine_;
        state_ = closure.state();
        auto changes = stage_.changes_for(closure);
        spare_other_distributions(changes, job_.machine);
        machine_.emplace(job_.machine, job_.target.sites(), stage_.lay_out_view(changes), job_.depth, job_.knowledge);
        machine_->environment.gpus = job_.nodes.front().gpus;
        return *machine_;
    }

private:
    Stage& stage_;
    const StackJob& job_;
    std::optional<probe::Machine> machine_;
    std::string state_;
};

/// An old torch's libraries that the new one's overwrite would stay behind half gone, so they go if nothing needs them.
void remove_overwritten_leftovers(Closure& closure, const Stage& stage, const probe::Machine& staged,
                                  const StackJob& job) {
    auto changes = stage.changes_for(closure);
    const auto needs = needs_among(probe::visible_metadata(staged.distributions), staged.environment.marker_values());
    for (const auto& [name, overwriter] : spare_other_distributions(changes, job.machine)) {
        if (name.starts_with("nvidia-") && limits_on(name, needs).empty() && job.wishes.find(name) == nullptr)
            closure.remove(name);
    }
}

Plan plan_of(const Gathered& gathered, const StackJob& job, const Environment& staged) {
    const auto& before = job.nodes.front();
    const auto& removed = gathered.closure.removed();
    Plan plan{.steps = plan::removal_steps({removed.begin(), removed.end()}, before),
              .changes_torch = gathered.stack.torch.has_value(),
              .after = staged};
    for (auto& step : plan.steps) {
        const auto wish = std::ranges::find(gathered.stack.removals, step.package, &plan::RequestItem::package);
        step.is_dependency = wish == gathered.stack.removals.end();
        step.why = step.is_dependency ? "nothing needs it, and it shares files with what torch needs" : wish->why;
    }
    const size_t first_added = plan.steps.size();
    Strings arguments{"--force-reinstall", "--no-deps"};
    for (const auto& [metadata, why, is_fixed] : gathered.closure.added()) {
        auto& step = plan.steps.emplace_back(plan::package_step(metadata.name, before));
        step.to = metadata.version;
        step.why = metadata.name == "torch" && gathered.stack.torch ? plan::why_this_torch(gathered.stack) : why;
        const auto* wish = job.wishes.find(metadata.name);
        if (wish != nullptr) step.url = wish->requirement.url;
        step.is_dependency = wish == nullptr && metadata.name != "torch" &&
                             (step.from.empty() || (plan.changes_torch && staged.is_of_torch(metadata.name)));
        for (const auto& sound : gathered.wheels) {
            if (sound.wheel.name.package() != metadata.name) continue;
            step.url = origin_of(sound, job.knowledge).url;
            step.sha256 = sound.file->sha256;
            step.is_dependency = false;
            step.why = plan::with_publisher(why, sound.wheel);
            if (std::ranges::count(gathered.stack.builds, metadata.name, &plan::RequestItem::package) > 0)
                step.action = Step::Action::build;
        }
        arguments.push_back(metadata.name + (step.url.empty() ? "==" + step.to : " @ " + step.url));
    }
    if (const auto& torch = gathered.stack.torch; torch && !torch->item.torch_backend.empty()) {
        append(arguments, {"--extra-index-url", plan::torch_index(torch->item.torch_backend)});
    }
    if (plan.steps.size() > first_added)
        plan.steps[first_added].command = make_command(Command::Tool::installer_add, arguments);
    return plan;
}

/// Agreeing to a change of torch is agreeing to that of its needs.
bool goes_beyond(const Plan& plan, const Plan& agreed, const Environment& before) {
    return std::ranges::any_of(plan.steps, [&](const Step& step) {
        const bool comes_with_torch =
            agreed.changes_torch && (before.is_of_torch(step.package) || plan.after.is_of_torch(step.package));
        return !step.from.empty() && !comes_with_torch &&
               std::ranges::count(agreed.steps, step.package, &Step::package) == 0;
    });
}

/// Those that were broken and are to be mended, and the wheels that we chose.
Strings what_must_work(const Gathered& gathered, const Strings& touched, const StackJob& job) {
    auto names = gathered.stack.mended_by_torch;
    for (const auto& sound : gathered.wheels) add_once(names, sound.wheel.name.package());
    for (const auto& finding : job.findings) {
        if (finding.severity == Severity::error && has(touched, finding.package) && finding.blocks.empty())
            add_once(names, finding.package);
    }
    for (const auto& name : touched) {
        if (plan::is_chosen_here(name, job.knowledge)) add_once(names, name);
    }
    return names;
}

void move_in_and_prove(const Gathered& gathered, Changes changes, const Strings& touched, const StackJob& job,
                       StackOutcome& outcome) {
    const Proof proof(what_must_work(gathered, touched, job), touched, job.machine, job.nodes.front(), job.knowledge);
    const auto overwritten = spare_other_distributions(changes, job.machine);
    const auto accept = [&] {
        auto depth = job.depth;
        for (const auto& sound : gathered.wheels) add_once(depth.packages, sound.wheel.name.package());
        const probe::Machine after(job.machine.interpreter->python.executable, depth, job.knowledge);
        auto environment = after.environment;
        environment.unfinished_install.clear();
        environment.gpus = job.nodes.front().gpus;
        environment.origin = job.nodes.front().origin;
        if (environment.python) environment.python->chosen_because = job.nodes.front().python->chosen_because;
        auto proved = proof.run(after, environment, job.policy.force);
        for (const auto& sound : gathered.wheels) {
            const auto* package = environment.package(sound.wheel.name.package());
            if (!proved.passes || !sound.crosses || package == nullptr || !package->trial) continue;
            const auto doubts = diagnose::check_crossing(sound.wheel, *package->trial, job.policy.force);
            proved.passes = !has_severity(doubts, Severity::error);
            append(proved.findings, doubts);
        }
        append(outcome.findings, proved.findings);
        if (proved.passes) outcome.after = std::move(environment);
        return proved.passes;
    };
    outcome.kind = apply(changes, job.target, job.installer, accept) ? Kind::done : Kind::undone;
    if (outcome.kind == Kind::undone) return;
    for (const auto& added : gathered.closure.added())
        outcome.installed.push_back(added.metadata.name + "==" + added.metadata.version);
    append(outcome.findings, diagnose::check_overwritten(overwritten, job.knowledge));
    append(outcome.findings, check_project(outcome.plan.steps, gathered.wished, *outcome.after, job.knowledge));
}

StackOutcome stage_and_apply(const plan::Selection& stack, const StackJob& job) {
    const auto& before = job.nodes.front();
    Stage stage(job.machine, job.target, job.installer);
    Preview preview(stage, job);
    const auto build = [&](const plan::RequestItem& wish, const probe::Machine& staged) {
        const auto source = match::without_clashing_versions(wish.requirement, staged.environment, job.knowledge).str();
        return build_and_keep(wish.package(), source, staged.environment, job.installer, job.downloads.lasting_cache,
                              staged.environment.python->site_packages, job.knowledge);
    };
    const Depot depot{
        .fetcher = stage.fetcher(),
        .add_wheels = [&](const std::vector<SoundWheel>& wheels) { stage.add_wheels(wheels, job.knowledge); },
        .look = std::ref(preview),
        .build = build,
        .diagnose = job.diagnose};
    auto gathered = gather(stack,
                           {.wishes = job.wishes,
                            .policy = job.torch_policy,
                            .nodes = job.nodes,
                            .environment = before,
                            .installed = probe::copy_of_visible_metadata(job.machine.distributions),
                            .old_findings = job.findings,
                            .wheels = job.wheels,
                            .downloads = job.downloads,
                            .knowledge = job.knowledge,
                            .forced = job.policy.force},
                           depot);
    const auto agreed = plan::plan_of(stack, before, job.knowledge);
    StackOutcome outcome{.plan = agreed, .findings = gathered.findings};
    if (has_severity(outcome.findings, Severity::error)) return outcome;
    if (gathered.stack.torch && job.torch_policy == plan::TorchPolicy::keep) {
        return {.kind = Kind::needs_other_torch, .plan = plan::plan_of(gathered.stack, before, job.knowledge)};
    }
    auto& closure = gathered.closure;
    if (closure.added().empty() && closure.removed().empty())
        return {.kind = Kind::nothing_to_do, .plan = {.after = before}, .findings = gathered.findings};

    const auto staged = preview(closure).environment;
    if (gathered.stack.torch) remove_overwritten_leftovers(closure, stage, preview(closure), job);
    Strings touched(closure.removed().begin(), closure.removed().end());
    for (const auto& added : closure.added()) touched.push_back(added.metadata.name);
    outcome.plan = plan_of(gathered, job, staged);
    auto at_stake = touched;
    append(at_stake, gathered.stack.mended_by_torch);
    const auto harm = diagnose::harm_of_change(before, job.findings, staged, job.diagnose(staged), at_stake);
    append(outcome.findings, job.policy.force ? errors_as_warnings(harm) : harm);
    if (has_severity(outcome.findings, Severity::error)) return outcome;
    if (job.confirm && goes_beyond(outcome.plan, agreed, before) && !job.confirm(outcome.plan)) {
        outcome.kind = Kind::declined;
        return outcome;
    }
    move_in_and_prove(gathered, stage.changes_for(closure), touched, job, outcome);
    return outcome;
}

}  // namespace

StackOutcome run(const plan::Selection& stack, const StackJob& job) {
    require_changeable(job.target, *job.nodes.front().python, job.policy.break_system_packages);
    if (!job.policy.force) require_room(stack, job);
    Strings chosen;
    for (const auto& order : stack.wheels) chosen.push_back(order.item.package());
    index::verify_bundles(job.installer.find_links(), chosen, job.knowledge);
    try {
        return stage_and_apply(stack, job);
    } catch (const Unsafe& reason) {
        return {.plan = plan::plan_of(stack, job.nodes.front(), job.knowledge),
                .findings = {diagnose::unsafe_wheel("", "a package of the plan", reason.what())}};
    }
}

Findings vet_without_download(plan::Selection& stack, const StackJob& job) {
    const auto& environment = job.nodes.front();
    if (stack.torch || !environment.torch || environment.torch->failure) return {};
    const Vetter vetter{.machine = &job.machine,
                        .environment = environment,
                        .knowledge = job.knowledge,
                        .downloads = job.downloads,
                        .extent = Vetter::Extent::no_download,
                        .forced = job.policy.force};
    Findings findings;
    for (auto& [wish, choice] : stack.wheels) {
        const auto best = choice.chosen;
        append(findings, vetter.first_sound(choice).findings);
        if (!choice.chosen) choice.chosen = best;
    }
    return findings;
}

}  // namespace fa_doctor::install
