#pragma once

#include <optional>
#include <string>

#include "fa_doctor/model/library.hpp"
#include "fa_doctor/pep/requirement.hpp"

namespace fa_doctor {

/// Where a need was learnt. A name is only a claim, and a binary is the fact.
enum class NeedOrigin { name, url, build_profile, metadata, binary };

template <class Value>
struct Need {
    Value value;
    NeedOrigin origin = NeedOrigin::name;
};

/// What a wheel or a library needs of a machine. Each is absent where nothing is known.
struct Compatibility {
    std::optional<Need<std::string>> cpu;
    std::optional<Need<std::string>> platforms;  // a pattern, for a package whose tags promise more
    std::optional<Need<Series>> torch;
    std::optional<Need<Series>> stable_abi_since;  // it also loads on every torch from this one on
    std::optional<Need<Specifier>> torch_range;
    std::optional<Need<std::vector<Series>>> also_works_on;  // other torch releases on which it is reported to work
    std::optional<Need<Specifier>> python_range;
    std::optional<Need<Specifier>> triton_range;
    std::optional<Need<std::string>> ngc_release;  // in the place of a torch release
    std::optional<Need<int>> cuda_major;
    std::optional<Need<std::vector<Series>>> exact_cudas;  // torch's must be one of these, minor included
    std::optional<Need<std::vector<int>>> cuda_majors;     // it has a library for each, and works without CUDA too
    std::optional<Need<std::string>> other_device;         // "cpu", "rocm" or "xpu": it is of no use with CUDA
    std::optional<Need<bool>> cxx11_abi;
    std::optional<Need<Series>> glibc;
    std::optional<Need<Series>> glibc_at_most;  // the build machine's, where the true floor is unknown
    std::optional<Need<GpuCodes>> gpu_code;
    std::optional<Need<Series>> oldest_gpu;  // counts where the GPU code is unknown

    /// The release of torch that it names, or else the one that it pins.
    std::optional<Series> built_for() const {
        return torch ? torch->value : torch_range ? torch_range->value.pinned_series() : std::nullopt;
    }
};

template <class Value>
std::optional<Need<Value>> need_from(NeedOrigin origin, const std::optional<Value>& value) {
    return value ? std::optional(Need<Value>{.value = *value, .origin = origin}) : std::nullopt;
}

template <class Value>
std::optional<Value> value_of(const std::optional<Need<Value>>& need) {
    return need ? std::optional(need->value) : std::nullopt;
}

}  // namespace fa_doctor
