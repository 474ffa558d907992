#include "fa_doctor/install/installer_indexes.hpp"

#include "fa_doctor/install/installer.hpp"
#include "fa_doctor/install/uv_settings.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {

Strings installer_indexes(const Fact<Python>& python, const std::string& choice, net::Settings& network,
                          const Knowledge& knowledge) {
    const bool uses_pip = python && !python->executable.empty() && python->has_pip && choice != "uv";
    auto settings = uses_pip ? pip_indexes(*python) : read_uv_settings(false).indexes;
    if (settings.none) return {};
    // With no Python at all, nothing says which installer is meant.
    if (settings.main.empty() && !python) settings.main = sys::variable_text("PIP_INDEX_URL");
    settings.extra.insert(settings.extra.begin(),
                          settings.main.empty() ? knowledge.publishers.installer_index().address : settings.main);
    Strings indexes;
    for (const auto& place : settings.extra) {
        if (url::is_remote(place)) add_once(indexes, network.keep_credentials(place));
        if (place.starts_with("file://") || place.starts_with('/'))
            add_once(indexes, url::from_path(index::local_path(place)));
    }
    return indexes;
}

}  // namespace fa_doctor::install
