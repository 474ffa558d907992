#include "fa_doctor/commands/release_dates.hpp"

#include "fa_doctor/net/http.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/dates.hpp"

namespace fa_doctor::commands {

ReleaseDates::ReleaseDates(std::function<Releases(const std::string&)> list, std::string exclude_newer)
    : list_(std::move(list)),
      exclude_newer_(std::move(exclude_newer)),
      latest_upload_(exclude_newer_.empty() ? "" : latest_upload(exclude_newer_, sys::unix_time())) {}

void ReleaseDates::fetch(Strings projects) {
    constexpr size_t pages_at_once = 8;
    std::erase_if(projects, [&](const std::string& each) { return releases_.contains(each); });
    std::vector<Releases> lists(projects.size());
    sys::on_threads(projects.size(), pages_at_once, [&](size_t at) { lists[at] = list_(projects[at]); });
    for (size_t at = 0; at < projects.size(); ++at) {
        auto& releases = releases_[projects[at]] = std::move(lists[at]);
        if (latest_upload_.empty()) continue;
        if (std::ranges::any_of(releases, &index::ProjectRelease::is_on_index) &&
            std::ranges::all_of(releases, &std::string::empty, &index::ProjectRelease::day))
            throw input_error("the package index tells no upload times for " + projects[at] +
                              ", so exclude-newer cannot be honoured");
        for (auto& release : releases) release.is_offered = release.is_offered && release.uploaded <= latest_upload_;
    }
}

const ReleaseDates::Releases& ReleaseDates::releases_of(const std::string& project) {
    fetch({project});
    return releases_.at(project);
}

std::vector<Version> ReleaseDates::versions_in(const Requirement& requirement, bool only_compiled) {
    std::vector<Version> versions;
    try {
        for (const auto& release : releases_of(requirement.name)) {
            const bool is_compiled = release.wheel && release.wheel->name.platform_tag != "any";
            if (release.is_offered && requirement.specifier.contains(release.version) &&
                (only_compiled ? is_compiled : release.wheel || !release.source.empty()))
                versions.push_back(release.version);
        }
    } catch (const net::NetworkError& error) {
        sys::log_debug(error.what());  // the resolver reports an index that does not answer
    }
    return versions;
}

std::optional<Version> ReleaseDates::newest_in(const Requirement& requirement, bool only_compiled) {
    const auto versions = versions_in(requirement, only_compiled);
    return versions.empty() ? std::nullopt : std::optional(versions.back());
}

std::optional<Version> ReleaseDates::first_compiled_in(const Requirement& requirement) {
    const auto versions = versions_in(requirement, true);
    return versions.empty() ? std::nullopt : std::optional(versions.front());
}

std::map<std::string, std::string> ReleaseDates::versions_on(const Strings& projects, const std::string& day) {
    fetch(projects);
    std::map<std::string, std::string> versions;
    for (const auto& project : projects) {
        if (const auto* release = index::release_of_day(releases_.at(project), day))
            versions[project] = release->version.str();
    }
    return versions;
}

std::vector<Dependency> ReleaseDates::limits_on(const Strings& projects) {
    if (latest_upload_.empty()) return {};
    fetch(projects);
    std::vector<Dependency> limits;
    for (const auto& project : projects) {
        const auto& releases = releases_.at(project);
        const auto is_late = [&](const index::ProjectRelease& each) { return each.uploaded > latest_upload_; };
        const auto first_late = std::find_if_not(releases.rbegin(), releases.rend(), is_late).base();
        if (first_late == releases.end() && (releases.empty() || releases.back().day.empty())) continue;
        // A publisher may have later releases than the index, and an old series may have had a late release.
        Specifier range(first_late == releases.begin() ? "<" + first_late->version.str()
                                                       : "<=" + std::prev(first_late)->version.str());
        for (auto release = releases.begin(); release != first_late; ++release) {
            if (is_late(*release)) range = range & Specifier("!=" + release->version.str());
        }
        limits.push_back({.package = project, .required_by = "exclude-newer " + exclude_newer_, .range = range});
    }
    return limits;
}

}  // namespace fa_doctor::commands
