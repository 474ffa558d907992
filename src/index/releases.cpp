#include "fa_doctor/index/releases.hpp"

#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/listings.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

class ReleaseList {
public:
    ReleaseList(const std::string& project, const Environment& environment, const net::Settings& settings)
        : project_(project), environment_(environment), settings_(settings) {}

    /// Returns whether the page or folder has the project.
    bool read(const std::string& place, bool is_index) {
        const auto known = files_;
        is_remote_ = url::is_remote(place) && is_index;
        if (!url::is_remote(place)) {
            const auto path = local_path(place);
            for (auto& wheel : sys::exists(path) ? read_bundle(path).wheels : std::vector<Wheel>())
                add(std::move(wheel), "");
        } else if (!settings_.offline) {
            read_page(place);
        }
        return files_ > known;
    }

    std::map<Version, ProjectRelease> releases;

private:
    void read_page(const std::string& address) {
        const auto response =
            net::from_first_source(settings_, settings_.sources_for_list(address), [&](const std::string& source) {
                auto reply =
                    net::Client(settings_).get({.url = source, .headers = {accept_project_page}, .compressed = true});
                if (!has(std::array{200, 403, 404}, reply.status)) throw reply.failure(source);
                return reply;
            });
        if (response.status != 200) return;
        const auto page = links_of_reply(response);
        const auto publisher = std::make_shared<Release>();
        for (const auto& link : page.links) {
            if (auto wheel = linked_wheel(link, page, response.url, publisher)) {
                wheel->listed_url = settings_.original_of_link(wheel->listed_url, address);
                add(std::move(*wheel), link.uploaded);
                continue;
            }
            const auto name = file_name_of(link);
            const auto stem = text::before(text::before(name, ".tar."), ".zip");
            const size_t dash = stem.rfind('-');
            const auto version = Version::parse(stem.substr(dash + 1));
            if (version && stem.size() < name.size() && normalize_name(stem.substr(0, dash)) == project_)
                add(*version, link.uploaded, link.yanked, Specifier::parse_leniently(link.requires_python)).source =
                    address_of(link, page, response.url);
        }
    }

    ProjectRelease& add(const Version& version, const std::string& uploaded, bool is_yanked, const Specifier& python) {
        ++files_;
        auto& release = releases[version.public_version()];
        release.version = version.public_version();
        if (const auto day = uploaded.substr(0, 10); day.size() == 10 && (release.day.empty() || day < release.day))
            release.day = day, release.uploaded = uploaded;
        release.is_on_index = release.is_on_index || is_remote_;
        release.is_offered =
            release.is_offered || (!is_yanked && python.contains(environment_.python->version.base_version()));
        return release;
    }

    void add(Wheel wheel, const std::string& uploaded) {
        const auto& name = wheel.name;
        if (name.package() != project_) return;
        auto& release = add(name.version, uploaded, wheel.is_yanked, wheel.requires_python);
        release.has_wheels = true;
        if (environment_.can_install(name)) release.wheel = std::move(wheel);
    }

    const std::string& project_;
    const Environment& environment_;
    const net::Settings& settings_;
    size_t files_ = 0;
    bool is_remote_ = false;
};

}  // namespace

std::vector<ProjectRelease> list_releases(const std::string& project, const InstallerIndexes& indexes,
                                          const SourceOptions& sources, const Environment& environment,
                                          const net::Settings& settings) {
    ReleaseList list(project, environment, settings);
    for (const auto& place : sources.find_links) list.read(place, false);
    auto addresses = general_extra_indexes(sources, indexes);
    append(addresses, indexes.urls);
    for (const auto& address : addresses) {
        if (list.read(project_page(address, project), true) && indexes.takes_first) break;
    }
    std::vector<ProjectRelease> releases;
    for (auto& [version, release] : list.releases) releases.push_back(std::move(release));
    return releases;
}

const ProjectRelease* release_of_day(const std::vector<ProjectRelease>& releases, const std::string& day) {
    const auto is_final = [](const ProjectRelease& each) {
        return each.is_offered && !each.version.is_prerelease() && !each.day.empty();
    };
    const ProjectRelease* found = nullptr;
    for (const auto& release : releases) {
        if (is_final(release) && release.day <= day) found = &release;
    }
    if (found == nullptr || found->wheel || !found->has_wheels) return found;
    const ProjectRelease* later = nullptr;
    for (const auto& release : releases) {
        if (is_final(release) && release.wheel && release.version > found->version &&
            (later == nullptr || later->version.series() == release.version.series()))
            later = &release;
    }
    return later;
}

}  // namespace fa_doctor::index
