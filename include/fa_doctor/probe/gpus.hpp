#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/sys/process.hpp"

namespace fa_doctor::probe {

struct Device {
    Gpu gpu;
    std::string uuid;
};

/// One source's answer.
struct DriverAnswer {
    std::optional<Driver> driver;
    std::vector<Device> devices;
    std::vector<GpuFault> faults;
    bool version_mismatch = false;  // the libraries and the kernel module differ
    bool has_no_devices = false;    // a working nvidia-smi says so, whatever /proc lists
    std::string failure;
};

/// Loads NVML into this process, so it is for a child: a sick driver can hang or crash its caller.
std::string ask_nvml();
inline constexpr const char* nvml_argument = "--ask-nvml";  // starts this program as that child
DriverAnswer read_nvml_answer(std::string_view answer);
DriverAnswer read_nvidia_smi(std::string_view table);

/// `root` is the folder that holds proc and sys.
DriverAnswer read_kernel_files(const fs::path& root);

/// The devices that CUDA shows under CUDA_VISIBLE_DEVICES.
std::vector<Gpu> visible_gpus(std::vector<Device> devices, const std::optional<std::string>& selection,
                              bool in_bus_order);

/// Starts asking at once, so that the driver can take its time while other probes run.
class GpuProbe {
public:
    GpuProbe();
    void finish(Environment& environment, const Catalog& catalog);

private:
    sys::Child nvml_;
};

}  // namespace fa_doctor::probe
