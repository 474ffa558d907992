#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fa_doctor/binary/wheel_archive.hpp"
#include "fa_doctor/model/inspection.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/probe/torch.hpp"

namespace fa_doctor::probe {

/// Every byte of a remote look counts against this.
inline constexpr uint64_t remote_look_limit = 5'000'000;

/// Enough for the symbol tables, which come first.
inline constexpr uint64_t quick_look_limit = 1'000'000;

/// Looks inside a wheel or a library, on disk or behind a URL. Damage is recorded in the result; a file that cannot
/// be opened or reached throws.
struct Inspector {
    TorchProcess* process = nullptr;  // null for a machine that is only described
    std::string site_packages;        // where the wheel would go
    std::string scratch_folder;       // for inflated libraries, which have no name there and vanish afterwards
    const Catalog& catalog;

    /// `byte_budget` counts compressed bytes.
    Inspection inspect_file(const std::string& path, std::optional<uint64_t> byte_budget = {}) const;
    Inspection inspect_url(const net::Settings& settings, const std::string& url, uint64_t byte_limit) const;
};

}  // namespace fa_doctor::probe
