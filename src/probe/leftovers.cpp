#include "fa_doctor/probe/leftovers.hpp"

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::probe {
namespace {

/// The package that a .dist-info is left of, if there is reason to put it back.
Metadata lost_package(const fs::path& dist_info) {
    const auto stem = dist_info.stem().string();
    const auto [module, version] = text::cut(stem, "-");
    if (!stem.starts_with('~')) {
        const bool has_files = sys::is_file(dist_info.parent_path() / module / "__init__.py");
        return has_files ? Metadata{.name = normalize_name(module), .version = std::string(version)} : Metadata();
    }
    return Metadata::parse(sys::read_file(dist_info / "METADATA").value_or(""));
}

}  // namespace

std::vector<Leftover> find_leftovers(const Strings& sites, const std::vector<Distribution>& distributions) {
    std::vector<Leftover> leftovers;
    for (const fs::path site : sites) {
        for (const auto& name : sys::list_folder(site)) {
            const bool is_metadata = name.ends_with(".dist-info");
            if (!is_metadata && !name.starts_with('~')) continue;
            const std::string path = site / name;
            if (std::ranges::count(distributions, path, &Distribution::metadata_path) > 0 || !sys::is_folder(path) ||
                (!name.starts_with('~') && sys::exists(fs::path(path) / "METADATA")))
                continue;
            const auto lost = is_metadata ? lost_package(path) : Metadata();
            const bool is_gone = Version::parse(lost.version) && find_distribution(distributions, lost.name) == nullptr;
            leftovers.push_back(
                {.path = path, .package = is_gone ? lost.name : "", .version = is_gone ? lost.version : ""});
        }
    }
    return leftovers;
}

}  // namespace fa_doctor::probe
