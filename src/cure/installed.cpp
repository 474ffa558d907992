#include "fa_doctor/cure/installed.hpp"

#include <ranges>

namespace fa_doctor::cure {

Installed::Installed(const probe::Machine& machine, Environment seen)
    : environment(std::move(seen)), needs(machine.needs) {
    for (const auto* metadata : probe::visible_metadata(machine.distributions)) packages.push_back(*metadata);
}

Timeline::Timeline(const std::string& package, const Installed& installed, ReleaseReader& reader) {
    const auto& releases = reader.releases_of(package);
    const auto version = installed.environment.installed_version(package);
    for (const auto& release : releases) {
        if (version && release.version.compare_public(*version) == 0) present = &release;
    }
    // A project that is published only as source, as DeepSpeed is, was built here before. Pure Python compiles nothing.
    const auto* known = present != nullptr || releases.empty() ? present : &releases.back();
    takes_source =
        known != nullptr && (!known->has_wheels || (known->wheel && known->wheel->name.platform_tag == "any"));
    for (const auto& release : releases) {
        const bool can_be_had = release.wheel || (takes_source && !release.has_wheels);
        if (&release == present || (release.is_offered && !release.version.is_prerelease() && can_be_had))
            usable_.push_back(&release);
    }
    for (size_t at = 0; at < usable_.size(); ++at) {
        const auto& own = usable_[at]->version;
        const bool is_last_of_series = at + 1 == usable_.size() || usable_[at + 1]->version.series() != own.series();
        if (usable_[at] == present || (!is_last_of_series && (!version || version->series() != own.series()))) continue;
        (version && own > *version ? newer : older).push_back(usable_[at]);
    }
    std::ranges::reverse(older);
}

const index::ProjectRelease* Timeline::newest_on(const std::string& day) const {
    for (const auto* release : usable_ | std::views::reverse) {
        if (!release->day.empty() && release->day <= day) return release;
    }
    return nullptr;
}

}  // namespace fa_doctor::cure
