#include "fa_doctor/model/gpu_code.hpp"

#include <fmt/core.h>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor {

std::optional<GpuCode> GpuCode::parse(std::string_view text) {
    GpuCode code{.ptx = text::consume(text, "compute_")};
    if (!code.ptx && !text::consume(text, "sm_")) return std::nullopt;
    const auto number = text::number(text::take_while(text, text::is_digit));
    if (!number || *number < 10 || *number > 999 || !(text.empty() || text == "a" || text == "f")) return std::nullopt;
    code.capability = {*number / 10, *number % 10};
    if (!text.empty()) code.suffix = text.front();
    return code;
}

std::string GpuCode::str() const {
    auto name = fmt::format("{}_{}{}", ptx ? "compute" : "sm", capability.major, capability.minor);
    if (suffix != '\0') name += suffix;
    return name;
}

bool GpuCode::runs_on(Series gpu) const {
    if (suffix == 'a') return gpu == capability;
    return gpu >= capability && (gpu.major == capability.major || (ptx && suffix != 'f'));
}

GpuCodes parse_gpu_codes(std::string_view list) {
    GpuCodes codes;
    for (const auto word : text::words(list)) {
        if (const auto code = GpuCode::parse(word)) codes.push_back(*code);
    }
    return codes;
}

bool any_runs_on(const GpuCodes& codes, Series gpu) {
    return std::any_of(codes.begin(), codes.end(), [&](const GpuCode& code) { return code.runs_on(gpu); });
}

bool any_cubin_runs_on(const GpuCodes& codes, Series gpu) {
    return std::any_of(codes.begin(), codes.end(), [&](const GpuCode& code) { return !code.ptx && code.runs_on(gpu); });
}

std::string to_string(const GpuCodes& codes) {
    Strings names;
    for (const auto& code : codes) names.push_back(code.str());
    return text::join(names, " ");
}

}  // namespace fa_doctor
