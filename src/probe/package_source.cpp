#include "fa_doctor/probe/package_source.hpp"

#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {

void note_source(const Distribution& distribution, Environment& environment, const Catalog& catalog) {
    const auto& name = distribution.metadata.name;
    if (distribution.installer() == "conda") return add_once(environment.conda_owned, name);
    const auto address = distribution.direct_url();
    // A served package's wheels are installed by URL, and one for another torch must be replaceable.
    const bool is_served_wheel =
        (name == "torch" || catalog.packages.has_wheels(name)) && url::file_name(address).ends_with(".whl");
    if (address.empty() ? !distribution.is_editable() || text::contains(distribution.root, "-packages")
                        : is_served_wheel)
        return;
    const bool is_archive = !origin_text(distribution.metadata_path, "/archive_info/hash").empty() ||
                            url::is_remote(address) || address.ends_with(".whl");
    environment.installed_from[name] = !origin_text(distribution.metadata_path, "/vcs_info/vcs").empty() ? "git"
                                       : is_archive                                                      ? "a URL"
                                                                                                         : "a folder";
}

}  // namespace fa_doctor::probe
