#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/stacks.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/plan/selection_plan.hpp"

namespace fa_doctor::commands {
namespace {

/// A file of pins is for a new environment too, so it needs a wheel even of what is installed here.
void prepare_for_plan(plan::Request& wishes, bool prints_pins, const Knowledge& knowledge) {
    for (auto& wish : wishes.packages) {
        wish.may_compile = !prints_pins;
        if (prints_pins && plan::is_chosen_here(wish.package(), knowledge)) wish.reinstall = plan::Reinstall::always;
    }
}

bool is_sure(const plan::Selection& stack) {
    return stack.unmet.empty() && stack.builds.empty() &&
           std::ranges::all_of(stack.wheels, [](const plan::SelectedWheel& order) { return order.choice.is_sure(); });
}

/// Where the installed torch is another build of that version, the pin alone would leave it in place.
bool needs_change_torch(const plan::SelectedTorch& torch, const Environment& environment) {
    return plan::is_met_by_present_torch(torch.item, environment);
}

void fill_snippet(const plan::Selection& stack, const plan::Request& wishes, const net::Settings& network,
                  const Knowledge& knowledge, Result& result) {
    result.snippet_pins = plan::pins_of(stack, knowledge);
    result.snippet_options = plan::index_options_of(stack);
    auto& notes = result.snippet_notes;
    if (const auto& torch = stack.nodes.front().torch;
        torch && std::ranges::count(result.snippet_pins, "torch", &plan::RequestItem::package) == 0)
        notes.push_back("They are for torch " + torch->version.str() + ", which no index has: keep the installed one.");
    if (wishes.lists_every_hash) notes.emplace_back("The hashes of your files are not repeated here.");
    if (!wishes.constraints.empty()) notes.emplace_back("Your constraints on other packages are not repeated here.");
    for (auto& pin : result.snippet_pins) {
        if (auto& address = pin.requirement.url; !address.empty()) address = network.sources_for(address).front();
        if (!pin.torch_backend.empty())
            result.snippet_index = network.sources_for_list(plan::torch_index(pin.torch_backend)).front();
    }
}

}  // namespace

void run(const PlanRequest& request, const Knowledge& knowledge, Result& result) {
    result.snippet_format = request.format;
    StackRequest asked(request.wanted, request.wheels, request.network, knowledge);
    auto machines = find_machines(request.machine, {.toolchain = true, .binaries = true, .all_extensions = true},
                                  knowledge, Describing::python);
    const auto& nodes = result.nodes = std::move(machines.nodes);
    require_facts_for_matching(nodes);
    if (!nodes.front().python)
        throw input_error("there is no working Python: name one with --python, or describe one with --python-version");
    auto wishes = asked.wishes_for(nodes);
    prepare_for_plan(wishes, request.format != SnippetFormat::none, knowledge);

    StackSources found(asked.wheels, asked.network, nodes,
                       local_index_finder(request.machine.python, asked.network, knowledge), asked.from_files,
                       knowledge);
    const auto choose_after = [&](index::Refresh refresh) {
        found.refresh(wishes, refresh);
        return plan::select_packages(wishes, plan::TorchPolicy::may_change, nodes, found.wheels, knowledge);
    };
    auto stack = choose_after(index::Refresh::added_only);
    if (!is_sure(stack) && !asked.network.offline) stack = choose_after(index::Refresh::unasked);

    auto findings = machines.findings;
    append(findings, plan::explain_unmet(stack, wishes, plan::TorchPolicy::may_change, nodes, found.wheels, knowledge));
    if (stack.is_complete()) {
        append(findings, diagnose::on_each_node(stack.nodes, [&](const Environment& node) {
                   return diagnose::check_plan_foundations(node, plan::tied_packages(wishes, knowledge), knowledge);
               }));
    }
    for (const auto& order : stack.wheels)
        append(findings, diagnose::check_doubts(*order.choice.chosen, stack.nodes.front()));
    append(findings, found.findings());
    report_stack(stack, findings, found.wheels, knowledge, result);

    StackEnding ending{.kind = !result.advice.plan.complete ? StackEnding::Kind::refused
                               : stack.changes_anything()   ? StackEnding::Kind::planned
                                                            : StackEnding::Kind::nothing_to_do};
    if (ending.kind == StackEnding::Kind::planned && !nodes.front().is_windows()) {
        // torch is pinned, since `install` may run where the GPUs and the driver of this plan are out of sight.
        auto words = stack.torch ? asked.install_words(*stack.torch, needs_change_torch(*stack.torch, nodes.front()))
                                 : asked.install_words(false);
        if (!stack.builds.empty()) words.emplace_back("--from-source");
        ending.next = make_command(Command::Tool::doctor, words);
    }
    result.ending = ending;
    if (!result.advice.plan.complete) result.exit = Exit::no;
    if (result.advice.plan.complete && request.format != SnippetFormat::none)
        fill_snippet(stack, wishes, asked.network, knowledge, result);
}

}  // namespace fa_doctor::commands
