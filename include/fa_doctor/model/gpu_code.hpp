#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/pep/version.hpp"

namespace fa_doctor {

/// One kind of GPU code in a binary: "sm_80" and "sm_90a" are cubins, "compute_120" is PTX.
struct GpuCode {
    bool ptx = false;
    Series capability;
    char suffix = '\0';  // 'a': this capability only; 'f': its family

    static std::optional<GpuCode> parse(std::string_view text);
    std::string str() const;
    bool runs_on(Series gpu) const;
    auto operator<=>(const GpuCode&) const = default;
};

using GpuCodes = std::vector<GpuCode>;

/// Reads a blank-separated list and skips what is not a code.
GpuCodes parse_gpu_codes(std::string_view list);
bool any_runs_on(const GpuCodes& codes, Series gpu);
bool any_cubin_runs_on(const GpuCodes& codes, Series gpu);
std::string to_string(const GpuCodes& codes);

}  // namespace fa_doctor
