#include "fa_doctor/plan/selection_plan.hpp"

#include <fmt/core.h>

#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::plan {
namespace {

using Tool = Command::Tool;

Step step_for(const RequestItem& item, const Environment& environment) {
    auto step = package_step(item.package(), environment);
    if (const auto exact = item.requirement.specifier.exact_version()) step.to = exact->public_version().str();
    if (step.to.empty()) step.range = item.requirement.specifier.str();
    if (item.wheel) step.to = item.wheel->name.version.public_version().str();
    step.url = item.requirement.url;
    step.why = item.why;
    return step;
}

Strings arguments_for(const RequestItem& item) {
    return item.is_editable ? Strings{"-e", requirement_text(item)} : Strings{requirement_text(item)};
}

RequestItem within_constraints(RequestItem item, const Selection& selection) {
    auto& requirement = item.requirement;
    if (requirement.url.empty())
        requirement.specifier =
            requirement.specifier & common_range(dependencies_on(item.package(), selection.constraints));
    return item;
}

RequestItem pin_of(RequestItem item, const Wheel& wheel, const Selection& selection, const Catalog& catalog) {
    auto& requirement = item.requirement;
    requirement.extras = match::extras_for(requirement, selection.nodes.front(), catalog);
    requirement.specifier = Specifier("==" + wheel.name.version.public_version().str());
    // A pin by version works with whichever index the installer uses.
    requirement.url = wheel.release->is_installers_index ? "" : wheel.url();
    item.wheel = wheel;
    return item;
}

/// Under uv, a folder of PyTorch's index as an extra index would hide PyPI's packages behind its old copies.
void add_page(const RequestItem& item, const Selection& selection, Strings& options) {
    if (!item.torch_backend.empty())
        append(options, {"--find-links", Request{.torch_indexes = selection.torch_indexes}.page_of(item)});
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

Steps package_steps(const Selection& selection, const Environment& environment, const Catalog& catalog) {
    Batch with_torch;
    Batch again;  // the installer would take the installed copy for these
    Batch rest;
    Strings pages;
    const auto batch_for = [&](const Step& step) -> Batch& {
        const auto present = environment.installed_version(step.package);
        return present && present->public_version().str() == step.to ? again : rest;
    };
    if (selection.torch) {
        auto step = step_for(selection.torch->item, environment);
        if (environment.torch) step.from = environment.torch->version.str();
        if (selection.torch->build) step.to += "+" + selection.torch->build->label();
        step.why = why_this_torch(selection);
        add_page(selection.torch->item, selection, pages);
        with_torch.add(std::move(step), arguments_for(selection.torch->item));
    }
    for (const auto& [item, choice] : selection.wheels) {
        const auto& wheel = choice.chosen->wheel;
        auto step = step_for(item, environment);
        step.to = wheel.name.version.public_version().str();
        step.range.clear();
        step.url = wheel.url();
        step.sha256 = wheel.sha256;
        step.why = with_publisher(step.why, wheel);
        batch_for(step).add(step, {pin_of(item, wheel, selection, catalog).requirement.str()});
    }
    for (const auto& asked : selection.ordinary) {
        const auto item = within_constraints(asked, selection);
        const auto step = step_for(item, environment);
        add_page(item, selection, pages);
        (selection.torch && !item.torch_backend.empty() ? with_torch : batch_for(step)).add(step, arguments_for(item));
    }
    const auto& index = pages;
    Steps steps;
    auto again_options = selection.torch ? Strings() : index;
    append(again_options, {"--force-reinstall", "--no-deps"});
    const bool keeps_version = selection.torch && environment.torch && pages.empty() &&
                               environment.torch->version.public_version() == selection.torch->torch.version;
    with_torch.append_to(steps, keeps_version ? Strings{"--force-reinstall"} : index);
    again.append_to(steps, again_options);
    const auto& torch = selection.nodes.front().torch;
    rest.append_to(steps, torch ? Strings{torch->pin()} : Strings());
    for (auto& step : steps) {
        for (const auto& word : step.command ? index_words_of(selection) : Strings())
            step.command->words.emplace_back(word);
    }
    return steps;
}

}  // namespace

std::optional<RequestItem> pin_of_present_torch(const Environment& environment, const Catalog& catalog) {
    const auto& torch = *environment.torch;
    if (torch.build == Torch::Build::ngc || torch.build == Torch::Build::source) return std::nullopt;
    auto label = folder_of_torch(environment, catalog);
    const auto* release = catalog.torch.find_release(torch.version.series());
    if (label.empty() && torch.cuda && release != nullptr && has(release->cudas, *torch.cuda)) {
        const TorchBuild build{.release = release, .cuda = *torch.cuda};
        if (!build.is_on_pypi(environment.platform)) label = build.label();
    }
    const bool is_nightly = torch.build == Torch::Build::nightly;
    if (is_nightly && label.empty()) label = torch.version.local();
    const auto version = torch.pinned_as().str() + (label.empty() ? "" : "+" + label);
    return RequestItem{.requirement = {.name = "torch", .specifier = Specifier("==" + version)},
                       .torch_backend = backend_of(Version(version))};
}

std::string requirement_text(const RequestItem& item) {
    return item.requirement.name.empty() || item.is_editable ? item.requirement.place() : item.requirement.str();
}

std::string torch_text(const Environment& environment) { return "torch " + environment.torch->describe(); }

std::string why_this_torch(const Selection& selection) {
    const auto& mended = selection.mended_by_torch;
    if (!mended.empty())
        return fmt::format("{} {} built for it", text::join(mended, " and "), mended.size() == 1 ? "was" : "were");
    if (!selection.torch->item.why.empty()) return selection.torch->item.why;
    Strings packages;
    for (const auto& order : selection.wheels) packages.push_back(order.item.package());
    return packages.empty() ? "it runs here" : "it has wheels of " + text::join(packages, ", ");
}

std::string describe_going_back(const Selection& selection, const Environment& environment) {
    const bool is_older = environment.torch && selection.torch->torch.version < environment.torch->version;
    return fmt::format("{} to {}: {}", is_older ? "go back" : "change", torch_text(selection.nodes.front()),
                       why_this_torch(selection));
}

std::string with_publisher(const std::string& why, const Wheel& wheel) {
    return wheel.release->is_third_partys() ? why + "; a community build by " + wheel.release->publisher : why;
}

Steps build_steps(const Selection& selection, const Catalog& catalog) {
    Steps steps;
    const auto& planned = selection.nodes.front();
    for (const auto& item : selection.builds) {
        if (item.compile != Compile::always && !item.source) {
            add_steps(steps, source_build_fix(item.requirement, planned, catalog).steps, "no wheel of it fits");
            continue;
        }
        auto& step = steps.emplace_back(package_step(item.package(), planned));
        step.action = Step::Action::build;
        const auto source = source_to_build(item, planned, catalog);
        const bool is_from_index = item.source && item.source->is_from_index;
        if (item.source) step.to = item.source->metadata.version;
        step.why = is_from_index ? "it has no wheel, and its build needs torch"
                                 : "it is compiled from " + std::string(text::before(source, "#sha256"));
        // pip alone can neither change the C++ standard nor borrow a toolkit.
        const auto build = plan_source_build(item.package(), planned, catalog, item.source);
        if (build.borrows_toolkit) step.why += ", with a CUDA toolkit borrowed from PyPI";
        if (build.cxx_standard || build.borrows_toolkit) continue;
        step.command = source_build_command(item.package(), is_from_index ? item.requirement.str() : source, planned,
                                            catalog, item.source);
        if (item.is_editable) step.command->words.insert(step.command->words.end() - 1, "-e");
    }
    return steps;
}

std::string source_to_build(const RequestItem& item, const Environment& environment, const Catalog& catalog) {
    if (!item.source) return match::without_clashing_versions(item.requirement, environment, catalog).str();
    const auto& address = item.source->address;
    return address.starts_with("file:") && !text::contains(address, "subdirectory=")
               ? url::to_path(text::before(address, "#"))
               : address;
}

Plan plan_of(const Selection& selection, const Environment& environment, const Catalog& catalog) {
    if (selection.nodes.empty()) return {.after = environment};
    auto steps = removal_steps(selection.removals, environment);
    append(steps, package_steps(selection, environment, catalog));
    append(steps, build_steps(selection, catalog));
    auto after = selection.torch ? with_torch(environment, selection.torch->torch) : environment;
    return {.steps = steps,
            .complete = selection.is_complete(),
            .changes_torch = selection.torch.has_value(),
            .after = after_steps(std::move(after), steps)};
}

std::vector<RequestItem> pins_of(const Selection& selection, const Catalog& catalog) {
    std::vector<RequestItem> pins;
    const auto& planned = selection.nodes.front();
    if (selection.torch) {
        pins.push_back(selection.torch->item);
    } else if (auto present = planned.torch ? pin_of_present_torch(planned, catalog) : std::nullopt) {
        pins.push_back(std::move(*present));
    }
    for (const auto& [item, choice] : selection.wheels)
        pins.push_back(pin_of(item, choice.chosen->wheel, selection, catalog));
    for (const auto* request : {&selection.ordinary, &selection.met, &selection.builds}) {
        for (const auto& item : *request) pins.push_back(within_constraints(item, selection));
    }
    return pins;
}

std::vector<RequirementList::Option> index_options_of(const Selection& selection) {
    auto options = selection.index_options;
    std::erase_if(options, [&](const auto& option) {
        const auto is_it = [&](const auto& entry) { return option.value.starts_with(entry.second); };
        return option.value.starts_with(torch_index("")) || std::ranges::any_of(selection.torch_indexes, is_it);
    });
    return options;
}

Strings index_words_of(const Selection& selection) {
    Strings words;
    for (const auto& option : index_options_of(selection))
        append(words, option.value.empty() ? Strings{option.name} : Strings{option.name, option.value});
    return words;
}

}  // namespace fa_doctor::plan
