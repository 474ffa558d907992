#include "fa_doctor/diagnose/load_failure.hpp"

namespace fa_doctor::diagnose {
namespace {

constexpr Series last_old_abi_torch{2, 6};
constexpr Series first_new_abi_torch{2, 7};
constexpr Series settled_new_abi_torch{2, 10};  // a name that was dropped sooner points to an upgrade of torch

bool exported_by(const std::vector<Version>& exporters, Series series) {
    return std::ranges::any_of(exporters, [&](const Version& each) { return each.series() == series; });
}

}  // namespace

bool torch_exports(const Torch& torch, const std::string& symbol, const Catalog& catalog) {
    const auto abi = symbol_cxx11_abi(symbol);
    return torch.build == Torch::Build::release && (!abi || torch.cxx11_abi == abi) &&
           has(catalog.symbols.releases_exporting(symbol), torch.version.base_version());
}

bool blames_string_abi(const FailedLoad& load, const Environment& environment, const Catalog& catalog) {
    const auto& symbol = load.failure.name;
    const auto& torch = environment.torch;
    const auto own_abi = symbol_cxx11_abi(symbol);
    const auto new_abi = own_abi ? own_abi : load.cxx11_abi;
    if (!new_abi) return false;
    const bool differs = torch && torch->cxx11_abi && torch->cxx11_abi != new_abi;
    if (!load.from_log) return differs;

    const auto exporters = catalog.symbols.releases_exporting(symbol);
    const bool is_whole = !exporters.empty() || demangle(symbol) != symbol;
    if (torch && torch->cxx11_abi && !torch_exports(*torch, symbol, catalog) && (differs || is_whole)) return differs;
    // torch's ABI is unknown, so the releases that export the name must tell.
    if (exporters.empty()) return *new_abi || !is_whole;
    // A name that every nearby release of its own ABI exports can only be missing from a torch of the other ABI.
    if (*new_abi) return exported_by(exporters, first_new_abi_torch) && exported_by(exporters, settled_new_abi_torch);
    // A name that arrived late may be missing from an older torch too, which is likelier on a Python too old for 2.6.
    const bool arrived_late = exporters.front() != catalog.symbols.releases().front();
    const auto& python = environment.python;
    if (arrived_late && python &&
        python->version.series() < catalog.torch.find_release(last_old_abi_torch)->oldest_python) {
        return false;
    }
    return exported_by(exporters, last_old_abi_torch);
}

}  // namespace fa_doctor::diagnose
