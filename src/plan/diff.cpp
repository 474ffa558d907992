#include "fa_doctor/plan/diff.hpp"

#include "fa_doctor/plan/assembly.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/torch_choice.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::plan {
namespace {

std::string why_of(const LockedPackage& package, const RequestItem* item, const Selection& selection) {
    if (package.name == "torch" && selection.torch) return why_this_torch(selection);
    for (const auto& [wheel_item, choice] : selection.wheels) {
        if (wheel_item.package() == package.name) return with_publisher(wheel_item.why, choice.chosen->wheel);
    }
    if (item != nullptr) return item->why;
    return package.required_by.empty() ? "another package needs it" : package.required_by.front() + " needs it";
}

/// One command for all, so that the installer fetches everything before it replaces anything.
Command installer_command(const std::vector<const LockedPackage*>& packages, const Selection& selection,
                          const Environment& environment) {
    Strings words{"--no-deps"};
    const auto keeps_version = [&](const LockedPackage* each) {
        const auto present = environment.installed_version(each->name);
        return present && present->compare_public(Version::parse(each->version).value_or(*present)) == 0;
    };
    if (std::ranges::any_of(packages, keeps_version)) words.emplace_back("--force-reinstall");
    for (const auto* package : packages) {
        const auto* item = item_of(selection, package->name);
        if (package->is_editable) words.emplace_back("-e");
        words.push_back(pin_of(*package, item != nullptr && item->names_its_place()));
    }
    append(words, index_words_of(selection));
    return make_command(Command::Tool::installer_add, words);
}

}  // namespace

const RequestItem* item_of(const Selection& selection, const std::string& package) {
    if (selection.torch && package == "torch") return &selection.torch->item;
    for (const auto& each : selection.wheels) {
        if (each.item.package() == package) return &each.item;
    }
    for (const auto* items : {&selection.ordinary, &selection.met}) {
        if (const auto found = std::ranges::find(*items, package, &RequestItem::package); found != items->end())
            return &*found;
    }
    return nullptr;
}

Strings installed_by(const Steps& steps, const Environment& after) {
    Strings pins;
    for (const auto& step : steps) {
        const auto version = after.installed_version(step.package);
        if (version && step.action != Step::Action::remove) pins.push_back(step.package + "==" + version->str());
    }
    return pins;
}

std::string address_of(const LockedPackage& package) {
    const auto& file = package.best_file();
    return url::with_fragment(file.url, file.sha256, package.subdirectory);
}

std::string pin_of(const LockedPackage& package, bool by_url) {
    if (package.source == LockedPackage::Source::index && !by_url) return package.name + "==" + package.version;
    return (package.is_editable ? "" : package.name + " @ ") + address_of(package);
}

Plan plan_of(const Selection& selection, const Resolution& changes, const Environment& environment,
             const Catalog& catalog) {
    std::vector<const LockedPackage*> packages;
    for (const auto& package : changes.packages) packages.push_back(&package);
    std::ranges::stable_sort(packages, {}, [&](const LockedPackage* each) {
        const auto wheel = std::ranges::find(selection.wheels, each->name,
                                             [](const auto& selected) { return selected.item.package(); });
        return std::tuple(each->name != "torch", wheel - selection.wheels.begin(),
                          item_of(selection, each->name) == nullptr, each->name);
    });

    Plan plan{.is_resolved = true, .complete = selection.is_complete(), .changes_torch = selection.torch.has_value()};
    plan.steps = removal_steps(selection.removals, environment);
    for (auto& step : plan.steps) {
        if (step.command) plan.commands.push_back(*std::exchange(step.command, std::nullopt));
    }
    for (const auto* package : packages) {
        const auto* item = item_of(selection, package->name);
        auto& step = plan.steps.emplace_back(package_step(package->name, environment));
        if (item != nullptr && item->compile == Compile::always) step.action = Step::Action::build;
        step.to = package->version;
        // The address of an index's file may hold a token from the installer's settings, and says nothing that is
        // needed.
        const auto is_it = [&](const SelectedWheel& each) { return each.item.package() == package->name; };
        if (package->source != LockedPackage::Source::index || std::ranges::any_of(selection.wheels, is_it))
            step.url = package->best_file().url;
        step.sha256 = package->best_file().sha256;
        step.why = why_of(*package, item, selection);
        // A replaced package gets a row of its own, unless it only follows torch.
        step.is_dependency =
            item == nullptr &&
            (step.from.empty() || (selection.torch && environment.is_torch_or_its_dependency(package->name)));
    }
    if (!packages.empty()) plan.commands.push_back(installer_command(packages, selection, environment));
    // A build of ours borrows its tools, so only the printed commands install them.
    for (auto& step : build_steps(selection, catalog)) {
        if (step.command) plan.commands.push_back(*std::exchange(step.command, std::nullopt));
        if (step.action == Step::Action::build) plan.steps.push_back(std::move(step));
    }
    plan.after =
        after_steps(selection.torch ? with_torch(environment, selection.torch->torch) : environment, plan.steps);
    return plan;
}

}  // namespace fa_doctor::plan
