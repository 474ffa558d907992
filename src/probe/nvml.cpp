#include <fmt/core.h>

#include <array>

#include "fa_doctor/probe/gpus.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

constexpr int success = 0;
constexpr int no_permission = 4;
constexpr int driver_not_loaded = 9;
constexpr int library_not_found = 12;
constexpr int function_not_found = 13;
constexpr int gpu_is_lost = 15;
constexpr int reset_required = 16;
constexpr int blocked_by_system = 17;
constexpr int version_mismatch = 18;
constexpr int no_gpu = 28;

template <class... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(sys::find_function(library, name));
    return function == nullptr ? function_not_found : function(arguments...);
}

template <class... Device>
std::string ask_text(void* library, const char* name, Device... device) {
    std::array<char, 97> buffer{};
    return call(library, name, device..., buffer.data(), static_cast<unsigned>(buffer.size() - 1)) == success
               ? buffer.data()
               : "";
}

/// `subject` is "GPU 3" or "the GPUs".
GpuFault fault_of(int status, const std::string& subject) {
    using Kind = GpuFault::Kind;
    const auto fault = [&](Kind kind, const char* meaning) {
        return GpuFault{.kind = kind,
                        .detail = fmt::format("NVML cannot reach {}: {} (error {})", subject, meaning, status)};
    };
    switch (status) {
        case no_permission:
            return fault(Kind::no_permission, "this user has no permission");
        case blocked_by_system:
            return fault(Kind::no_permission, "the operating system or a cgroup blocks it");
        case gpu_is_lost:
            return fault(Kind::lost, "the card has fallen off the bus");
        case reset_required:
            return fault(Kind::lost, "the card needs a reset");
        case library_not_found:
            return fault(Kind::no_nvml, "one of the driver's libraries was not found");
        default:
            return fault(Kind::other, "the driver reports a fault");
    }
}

}  // namespace

std::string ask_nvml() {
    void* library = sys::open_library(sys::on_windows ? "nvml.dll" : "libnvidia-ml.so.1");
    const auto elsewhere = sys::on_windows ? sys::variable_text("ProgramFiles") + "/NVIDIA Corporation/NVSMI/nvml.dll"
                                           : "/usr/lib/wsl/lib/libnvidia-ml.so.1";
    if (library == nullptr) library = sys::open_library(elsewhere);
    if (library == nullptr) return fmt::format("\nstatus\t{}\n", driver_not_loaded);
    unsigned count = 0;
    int status = call(library, "nvmlInit_v2");
    if (status == success) status = call(library, "nvmlDeviceGetCount_v2", &count);
    if (status != success) return fmt::format("\nstatus\t{}\n", status);

    int cuda = 0;
    const int cuda_status = call(library, "nvmlSystemGetCudaDriverVersion_v2", &cuda);  // this one opens libcuda
    if (cuda_status != success) call(library, "nvmlSystemGetCudaDriverVersion", &cuda);
    auto answer = fmt::format("\ndriver\t{}\t{}.{}\n", ask_text(library, "nvmlSystemGetDriverVersion"), cuda / 1000,
                              cuda % 1000 / 10);
    if (cuda_status == library_not_found && count > 0) answer += "no-libcuda\n";
    for (unsigned index = 0; index < std::min(count, 1024U); ++index) {
        void* device = nullptr;
        int major = 0;
        int minor = 0;
        status = call(library, "nvmlDeviceGetHandleByIndex_v2", index, &device);
        // A card can be lost after the driver has made its handle.
        if (status == success &&
            call(library, "nvmlDeviceGetCudaComputeCapability", device, &major, &minor) == gpu_is_lost) {
            status = gpu_is_lost;
        }
        if (status != success) {
            answer += fmt::format("fault\t{}\t{}\n", index, status);
            continue;
        }
        answer += fmt::format("gpu\t{}\t{}.{}\t{}\n", ask_text(library, "nvmlDeviceGetUUID", device), major, minor,
                              ask_text(library, "nvmlDeviceGetName", device));
    }
    return answer + "status\t0\n";
}

DriverAnswer read_nvml_answer(std::string_view answer) {
    const auto nonzero = [](std::string_view field) {
        const auto series = Series::parse(field);
        return series && series->major > 0 ? series : std::nullopt;
    };
    DriverAnswer result;
    std::optional<int> status;
    for (const auto line : text::split(answer, '\n')) {
        const auto fields = text::split(line, '\t');
        if (fields.size() == 2 && fields[0] == "status") status = text::number(fields[1]);
        if (fields.size() == 4 && fields[0] == "gpu") {
            result.devices.push_back({{std::string(fields[3]), nonzero(fields[2])}, std::string(fields[1])});
        }
        if (fields.size() == 3 && fields[0] == "fault") {
            result.faults.push_back(fault_of(text::number(fields[2]).value_or(0), fmt::format("GPU {}", fields[1])));
        }
        if (line == "no-libcuda") {
            result.faults.push_back(
                {.kind = GpuFault::Kind::no_libcuda, .detail = "NVML lists GPUs, and does not find libcuda.so.1"});
        }
        if (fields.size() != 3 || fields[0] != "driver") continue;
        if (const auto version = Version::parse(fields[1])) result.driver = Driver{*version, nonzero(fields[2])};
    }
    result.version_mismatch = status == version_mismatch;
    if (!status || (status == success && !result.driver)) {
        result.failure = "gave an answer that makes no sense";
    } else if (has(std::array{no_permission, library_not_found, gpu_is_lost, reset_required, blocked_by_system},
                   *status)) {
        result.faults.push_back(fault_of(*status, "the GPUs"));
    } else if (!has(std::array{success, driver_not_loaded, version_mismatch, no_gpu}, *status)) {
        result.failure = fmt::format("failed with NVML error {}", *status);
    }
    return result;
}

}  // namespace fa_doctor::probe
