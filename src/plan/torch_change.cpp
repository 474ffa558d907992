#include "fa_doctor/plan/torch_change.hpp"

#include <fmt/core.h>

#include <ranges>

#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/selection_plan.hpp"

namespace fa_doctor::plan {
namespace {

Strings broken_by(const Selection& selection, const Environment& environment) {
    Strings broken;
    for (const auto& [item, choice] : selection.unmet) {
        if (item.package() != "torch" && environment.installed_version(item.package()))
            broken.push_back(item.package());
    }
    return broken;
}

/// Adds what the installer's own commands must spell out, since they cannot look at the machine as `install` does.
Selection for_installer(Selection selection, const Environment& environment, const Catalog& catalog) {
    auto& item = selection.torch->item;
    const auto& build = selection.torch->build;
    if (!build) return selection;
    // Without the label, an installed CPU or other-CUDA build of the same version would count as a match.
    const auto& present = environment.torch;
    if (present ? present->version.base_version() == build->version() : present.is_unknown()) {
        item.torch_backend = build->label();
        item.requirement.specifier = Specifier("==" + build->version().str() + "+" + build->label());
    }
    if (environment.installed) return selection;
    // An older torchvision or torchaudio may be installed, and would stop loading.
    const auto& folder = item.torch_backend;
    for (const auto* spec : catalog.packages.mentioning("released_with_torch = true") | std::views::reverse) {
        const auto& package = spec->name;
        const auto version = companion_version(package, *build, catalog);
        if (version.empty() || provides(selection, package)) continue;
        selection.ordinary.push_back(
            {.requirement = {.name = package,
                             .specifier = Specifier("==" + labelled_for(version, folder, environment))},
             .why = "it goes with the new torch",
             .torch_backend = folder});
    }
    return selection;
}

}  // namespace

const remedy::ChangeTorch* torch_remedy_of(const Finding& finding) {
    for (const auto& remedy : finding.remedies) {
        if (const auto* wanted = std::get_if<remedy::ChangeTorch>(&remedy)) return wanted;
    }
    return nullptr;
}

void require_other_torch(Request& request, const remedy::ChangeTorch& wanted, const Environment& environment) {
    request.other_torch = {.requirement = {.name = "torch"}};
    request.add({.requirement = {.name = "torch", .specifier = wanted.range}, .is_direct = true});
    // Every driver since 525 runs CUDA 12.8, and its builds have code for the GPUs from Turing to Blackwell.
    if (wanted.hardware_is_unknown && !environment.has_cuda_torch()) request.torch_backend = "cu128";
}

void require_torch(Request& request, const SelectedTorch& torch) {
    auto item = torch.item;
    item.reinstall = Reinstall::never;
    request.other_torch = item;
    request.add(std::move(item));
    request.torches_at_hand = {torch.torch.version};
    request.torch_backend = torch.item.torch_backend;
}

Selection select_for_advice(const Request& request, const WheelSearch& search, std::vector<Environment> nodes) {
    for (auto& node : nodes) {
        if (!node.is_condas("torch")) continue;
        if (node.torch) node.torch->from_conda = false;
        node.packages.erase("torch");
        std::erase(node.conda_owned, "torch");
    }
    return search.select(request, TorchPolicy::may_change, nodes);
}

bool provides(const Selection& selection, const std::string& package) {
    return wheel_in(selection, package) || has(selection.mended_by_torch, package) ||
           std::ranges::count(selection.ordinary, package, &RequestItem::package) > 0 ||
           std::ranges::count(selection.builds, package, &RequestItem::package) > 0;
}

Strings install_words(const Selection& selection, const Environment& environment) {
    const auto& torch = selection.torch->item;
    Strings words{"install", requirement_text(torch)};
    for (const auto& [item, choice] : selection.wheels) {
        // `install` replaces the installed extensions by itself.
        if (item.is_direct) words.push_back(item.requirement.str());
    }
    for (const auto* items : {&selection.ordinary, &selection.builds}) {
        for (const auto& item : *items) {
            if (item.is_direct) words.push_back(item.requirement.str());
        }
    }
    if (std::ranges::any_of(selection.builds, &RequestItem::is_direct)) words.emplace_back("--from-source");
    // Where the installed torch is another build of that version, the pin alone would leave it in place.
    if (is_met_by_present_torch(torch, environment)) words.emplace_back("--change-torch");
    return words;
}

Fix torch_change_fix(const Selection& selection, const Environment& environment, const Catalog& catalog) {
    const bool is_known_from_log = !environment.installed && !environment.is_stated("python");
    const bool can_use_install =
        !is_known_from_log && !environment.is_condas("torch") && broken_by(selection, environment).empty();
    auto steps =
        plan_of(can_use_install ? selection : for_installer(selection, environment, catalog), environment, catalog)
            .steps;
    if (can_use_install)
        steps = done_by(std::move(steps), make_command(Command::Tool::doctor, install_words(selection, environment)));
    return {.summary = describe_change(selection, environment), .steps = std::move(steps)};
}

std::string describe_change(const Selection& selection, const Environment& environment) {
    if (!selection.mended_by_torch.empty()) return describe_going_back(selection, environment);
    const auto* verb = !environment.torch              ? "install"
                       : environment.torch->from_conda ? "remove conda's pytorch, then install"
                                                       : "change to";
    return fmt::format("{} {}", verb, torch_text(selection.nodes.front()));
}

std::string consequence_of_change(const Selection& selection, const Environment& environment) {
    const auto version = selection.torch->torch.version.public_version();
    const auto& present = environment.torch;
    Strings parts;
    if (present.is_unknown()) {
        parts.push_back(fmt::format("this puts torch {} in the place of the installed one", version.str()));
    } else if (present && present->from_conda) {
        parts.push_back(fmt::format("this puts pip's torch {} in the place of conda's pytorch, so remove that first",
                                    version.str()));
    } else if (present && present->version.base_version() != version) {
        parts.push_back(
            fmt::format("this changes torch from {} to {}", present->version.public_version().str(), version.str()));
    }
    if (const auto broken = broken_by(selection, environment); !broken.empty())
        parts.push_back(text::join(broken, ", ") + " will need a build for the new torch");
    return text::join(parts, ", and ");
}

}  // namespace fa_doctor::plan
