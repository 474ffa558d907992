#include "fa_doctor/commands/installed.hpp"

#include "fa_doctor/probe/package_source.hpp"
#include "fa_doctor/transaction/origin.hpp"

namespace fa_doctor::commands {

resolve::InstalledPackages read_installed(Environment& environment, const probe::Machine* machine,
                                          const Catalog& catalog) {
    resolve::InstalledPackages installed;
    for (const auto& each : machine != nullptr ? machine->distributions : std::vector<probe::Distribution>()) {
        if (installed.contains(each.metadata.name)) continue;
        probe::note_source(each, environment, catalog);
        auto origin = transaction::read_origin(each.metadata_path);
        const auto repository = origin.url.empty() ? "" : transaction::read_repository(each.metadata_path);
        installed[each.metadata.name] = {
            .metadata = each.metadata, .url = repository.empty() ? origin.url : repository, .sha256 = origin.sha256};
    }
    for (const auto& [name, version] : environment.installed.value_or(std::map<std::string, std::string>()))
        installed.try_emplace(
            name, resolve::InstalledPackage{.metadata = {.name = name, .version = version}, .has_metadata = false});
    return installed;
}

}  // namespace fa_doctor::commands
