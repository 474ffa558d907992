#include "fa_doctor/plan/stack_plan.hpp"

#include <fmt/core.h>

#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/source_build.hpp"

namespace fa_doctor::plan {
namespace {

using Tool = Command::Tool;

Step step_for(const Wish& wish, const Environment& environment) {
    auto step = package_step(wish.package(), environment);
    if (const auto exact = wish.requirement.specifier.exact_version()) step.to = exact->public_version().str();
    if (step.to.empty()) step.range = wish.requirement.specifier.str();
    if (wish.wheel) step.to = wish.wheel->name.version.public_version().str();
    step.url = wish.requirement.url;
    step.why = wish.why;
    return step;
}

Strings arguments_for(const Wish& wish) {
    return wish.is_editable ? Strings{"-e", requirement_text(wish)} : Strings{requirement_text(wish)};
}

Wish within_constraints(Wish wish, const Stack& stack) {
    auto& requirement = wish.requirement;
    if (requirement.url.empty())
        requirement.specifier = requirement.specifier & common_range(limits_on(wish.package(), stack.constraints));
    return wish;
}

/// Nothing for a torch that no index has.
std::optional<Wish> pin_of_present_torch(const Environment& environment, const Knowledge& knowledge) {
    const auto& torch = *environment.torch;
    if (torch.build == Torch::Build::ngc || torch.build == Torch::Build::source) return std::nullopt;
    auto label = folder_of_torch(environment, knowledge);
    const auto* release = knowledge.torch.find_release(torch.version.series());
    if (label.empty() && torch.cuda && release != nullptr && has(release->cudas, *torch.cuda)) {
        const TorchBuild build{.release = release, .cuda = *torch.cuda};
        if (!build.is_on_pypi(environment.platform)) label = build.label();
    }
    const bool is_nightly = torch.build == Torch::Build::nightly;
    if (is_nightly && label.empty()) label = torch.version.local();
    const auto version = torch.pinned_as().str() + (label.empty() ? "" : "+" + label);
    return Wish{.requirement = {.name = "torch", .specifier = Specifier("==" + version)},
                .folder = (is_nightly ? "nightly/" : "") + label};
}

Wish pin_of(Wish wish, const Wheel& wheel, const Stack& stack, const Knowledge& knowledge) {
    auto& requirement = wish.requirement;
    requirement.extras = match::extras_for(requirement, stack.nodes.front(), knowledge);
    requirement.specifier = Specifier("==" + wheel.name.version.public_version().str());
    // A pin by version works with whichever index the installer uses.
    requirement.url = wheel.release->known_as == knowledge.publishers.installer_index().name ? "" : wheel.url();
    wish.wheel = wheel;
    return wish;
}

/// Steps that one run of the installer does.
struct Batch {
    Steps steps;
    Strings arguments;

    void add(Step step, const Strings& more) {
        steps.push_back(std::move(step));
        append(arguments, more);
    }

    void append_to(Steps& all, const Strings& options) {
        if (steps.empty()) return;
        append(arguments, options);
        steps.front().command = make_command(Tool::installer_add, arguments);
        append(all, std::move(steps));
    }
};

Steps package_steps(const Stack& stack, const Environment& environment, const Knowledge& knowledge) {
    Batch with_torch;
    Batch again;  // the installer would take the installed copy for these
    Batch rest;
    std::string folder;
    const auto batch_for = [&](const Step& step) -> Batch& {
        const auto present = environment.installed_version(step.package);
        return present && present->public_version().str() == step.to ? again : rest;
    };
    if (stack.torch) {
        auto step = step_for(stack.torch->wish, environment);
        if (environment.torch) step.from = environment.torch->version.str();
        if (stack.torch->build) step.to += "+" + stack.torch->build->label();
        step.why = why_this_torch(stack);
        folder = stack.torch->wish.folder;
        with_torch.add(std::move(step), arguments_for(stack.torch->wish));
    }
    for (const auto& [wish, choice] : stack.wheels) {
        const auto& wheel = choice.chosen->wheel;
        auto step = step_for(wish, environment);
        step.to = wheel.name.version.public_version().str();
        step.range.clear();
        step.url = wheel.url();
        step.sha256 = wheel.sha256;
        step.why = with_publisher(step.why, wheel);
        batch_for(step).add(step, {pin_of(wish, wheel, stack, knowledge).requirement.str()});
    }
    for (const auto& asked : stack.ordinary) {
        const auto wish = within_constraints(asked, stack);
        const auto step = step_for(wish, environment);
        if (!wish.folder.empty()) folder = wish.folder;
        (stack.torch && !wish.folder.empty() ? with_torch : batch_for(step)).add(step, arguments_for(wish));
    }
    const auto index = folder.empty() ? Strings() : Strings{"--extra-index-url", torch_index(folder)};
    Steps steps;
    auto again_options = stack.torch ? Strings() : index;
    append(again_options, {"--force-reinstall", "--no-deps"});
    const bool keeps_version = stack.torch && environment.torch && folder.empty() &&
                               environment.torch->version.public_version() == stack.torch->torch.version;
    with_torch.append_to(steps, keeps_version ? Strings{"--force-reinstall"} : index);
    again.append_to(steps, again_options);
    const auto& torch = stack.nodes.front().torch;
    rest.append_to(steps, torch ? Strings{"torch==" + torch->version.public_version().str()} : Strings());
    for (auto& step : steps) {
        for (const auto& option : step.command ? index_options_of(stack) : std::vector<RequirementList::Option>()) {
            step.command->words.push_back(option.name);
            if (!option.value.empty()) step.command->words.push_back(option.value);
        }
    }
    return steps;
}

}  // namespace

std::string requirement_text(const Wish& wish) {
    const auto& requirement = wish.requirement;
    if (!requirement.name.empty() && !wish.is_editable) return requirement.str();
    return requirement.url + (requirement.extras.empty() ? "" : "[" + requirement.extras + "]");
}

std::string torch_text(const Environment& environment) {
    const auto& torch = *environment.torch;
    return fmt::format("torch {}{}", torch.version.public_version().str(),
                       torch.cuda ? " with CUDA " + torch.cuda->str() : "");
}

std::string why_this_torch(const Stack& stack) {
    const auto& mended = stack.mended_by_torch;
    if (!mended.empty())
        return fmt::format("{} {} built for it", text::join(mended, " and "), mended.size() == 1 ? "was" : "were");
    if (!stack.torch->wish.why.empty()) return stack.torch->wish.why;
    Strings packages;
    for (const auto& order : stack.wheels) packages.push_back(order.wish.package());
    return packages.empty() ? "it runs here" : "it has wheels of " + text::join(packages, ", ");
}

std::string describe_going_back(const Stack& stack, const Environment& environment) {
    const bool is_older = environment.torch && stack.torch->torch.version < environment.torch->version;
    return fmt::format("{} to {}: {}", is_older ? "go back" : "change", torch_text(stack.nodes.front()),
                       why_this_torch(stack));
}

std::string with_publisher(const std::string& why, const Wheel& wheel) {
    return wheel.release->is_third_partys() ? why + "; a community build by " + wheel.release->publisher : why;
}

Plan plan_of(const Stack& stack, const Environment& environment, const Knowledge& knowledge) {
    if (stack.nodes.empty()) return {.after = environment};
    Strings removed;
    for (const auto& wish : stack.removals) removed.push_back(wish.package());
    auto steps = removal_steps(removed, environment);
    for (size_t index = 0; index < steps.size(); ++index) steps[index].why = stack.removals[index].why;
    append(steps, package_steps(stack, environment, knowledge));
    for (const auto& wish : stack.builds) {
        add_steps(steps, source_build_fix(wish.requirement, stack.nodes.front(), knowledge).steps,
                  "no wheel of it fits");
    }
    auto after = stack.torch ? with_torch(environment, stack.torch->torch) : environment;
    return {.steps = steps,
            .complete = stack.is_complete(),
            .changes_torch = stack.torch.has_value(),
            .after = after_steps(std::move(after), steps)};
}

std::vector<Wish> pins_of(const Stack& stack, const Knowledge& knowledge) {
    std::vector<Wish> pins;
    const auto& planned = stack.nodes.front();
    if (stack.torch) {
        pins.push_back(stack.torch->wish);
    } else if (auto present = planned.torch ? pin_of_present_torch(planned, knowledge) : std::nullopt) {
        pins.push_back(std::move(*present));
    }
    for (const auto& [wish, choice] : stack.wheels)
        pins.push_back(pin_of(wish, choice.chosen->wheel, stack, knowledge));
    for (const auto* wishes : {&stack.ordinary, &stack.met, &stack.builds}) {
        for (const auto& wish : *wishes) pins.push_back(within_constraints(wish, stack));
    }
    return pins;
}

std::vector<RequirementList::Option> index_options_of(const Stack& stack) {
    auto options = stack.index_options;
    std::erase_if(options, [](const auto& option) { return option.value.starts_with(torch_index("")); });
    return options;
}

}  // namespace fa_doctor::plan
