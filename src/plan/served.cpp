#include "fa_doctor/plan/served.hpp"

namespace fa_doctor::plan {

bool is_served(const std::string& package, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package);
    // torch's own requirement chooses its triton.
    const bool is_triton = spec != nullptr && spec->follows_triton == catalog::PackageSpec::FollowsTriton::same_version;
    return catalog.packages.has_wheels(package) && !is_triton && !has_fallback(package, catalog);
}

bool is_selected_by_us(const std::string& package, const Catalog& catalog) {
    return package == "torch" || is_served(package, catalog);
}

bool has_fallback(const std::string& package, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package);
    return spec != nullptr && spec->installer_fallback;
}

Strings tied_packages(const Request& request, const Catalog& catalog) {
    Strings tied;
    for (const auto& item : request.packages) {
        if (is_selected_by_us(item.package(), catalog) || (item.wheel && item.wheel->name.label.torch))
            tied.push_back(item.package());
    }
    return tied;
}

}  // namespace fa_doctor::plan
