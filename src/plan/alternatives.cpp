#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/suggestions.hpp"

namespace fa_doctor::plan {
namespace {

bool applies(const catalog::Alternative& alternative, const Environment& environment) {
    const auto gpus = environment.capabilities();
    const auto is_served = [&](Series gpu) { return alternative.gpus->contains(Version(gpu.str())); };
    const bool suits_gpus =
        gpus.empty() ? !alternative.gpus
                     : !alternative.for_unknown_gpus && (!alternative.gpus || std::ranges::all_of(gpus, is_served));
    return suits_gpus && text::glob_matches(alternative.platform, environment.platform) &&
           environment.has_all(alternative.with);
}

}  // namespace

std::vector<Suggestion> alternatives_to(const std::string& package, const Environment& environment, WheelSearch& search,
                                        const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package);
    if (spec == nullptr) return {};
    std::vector<Suggestion> suggestions;
    for (const auto& alternative : spec->alternatives) {
        if (!applies(alternative, environment)) continue;
        Suggestion suggestion{.kind = Suggestion::Kind::alternative, .fix = {.summary = alternative.summary}};
        auto& steps = suggestion.fix.steps;
        if (alternative.removes_broken_copy && environment.installed_version(package)) {
            suggestion.fix.summary += "; the broken " + package + " stands in its way, so remove that";
            steps = removal_steps({RequestItem{.requirement = {.name = package}}}, environment);
        }
        if (!alternative.package.empty()) {
            const match::Query query{.requirement = {.name = alternative.package}};
            const auto& choice = search.choice_for(query);
            if (!choice.chosen) continue;
            suggestion.wheel = choice.chosen->wheel;
            // The two packages may share files, so an installed alternative is installed again after the removal.
            const bool is_installed = environment.installed_version(alternative.package).has_value();
            if (is_installed && steps.empty()) {
                suggestion.fix.summary += "; it is installed already";
            } else {
                steps.push_back(wheel_step(query, suggestion.wheel, environment, catalog,
                                           is_installed ? Strings{"--reinstall"} : Strings()));
            }
        }
        suggestions.push_back(std::move(suggestion));
    }
    return suggestions;
}

}  // namespace fa_doctor::plan
