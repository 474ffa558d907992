#include "fa_doctor/probe/gpus.hpp"

#include "fa_doctor/binary/library_search.hpp"
#include "fa_doctor/probe/host.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

DriverAnswer ask_nvidia_smi() {
    auto program = sys::which("nvidia-smi");
    if (!program) program = sys::which("/usr/lib/wsl/lib/nvidia-smi");
    if (!program) return {};
    const auto query = [&](const std::string& fields) {
        return sys::run(
            {{*program, "--query-gpu=" + fields, "--format=csv,noheader,nounits"}, sys::probe_time_limit()});
    };
    auto outcome = query("uuid,name,driver_version,compute_cap");
    if (text::contains(outcome.out + outcome.err, "not a valid field")) outcome = query("uuid,name,driver_version");
    const auto said = outcome.out + outcome.err;
    if (text::contains(said, "version mismatch")) return {.version_mismatch = true};
    if (text::contains(said, "No devices were found")) return {.has_no_devices = true};
    if (text::contains(said, "couldn't communicate with the NVIDIA driver")) return {};
    auto answer = read_nvidia_smi(outcome.out);
    if (!answer.driver) answer.failure = outcome.ok() ? "gave an answer that makes no sense" : outcome.describe();
    return answer;
}

/// The libcuda that would load, where that is one from a cuda-compat package.
std::string forward_compatibility_library() {
    binary::LibrarySearch search(sys::cpu_architecture(), "/etc/ld.so.cache");
    auto candidates = search.in_folders(sys::variable_text("LD_LIBRARY_PATH"), "", "libcuda.so.1");
    append(candidates, search.in_system("libcuda.so.1"));
    const auto first = std::find_if(candidates.begin(), candidates.end(), sys::is_file);
    if (first == candidates.end()) return "";
    return text::contains(*first, "/compat/") || text::contains(sys::real_path(*first), "/compat/") ? *first : "";
}

/// libcuda.so.1 is a link to, or a copy of, a file such as libcuda.so.550.54.15.
std::optional<Version> version_of_libcuda(const fs::path& path) {
    auto names = sys::list_folder(path.parent_path());
    names.emplace(names.begin(), fs::path(sys::real_path(path)).filename());
    for (std::string_view name : names) {
        const auto version = text::consume(name, "libcuda.so.") ? Version::parse(name) : std::nullopt;
        // On Jetson the file is libcuda.so.1.1, which is no driver's version.
        if (version && version->release().size() > 1 && version->part(0) > 100) return version;
    }
    return std::nullopt;
}

/// The libcuda that loads decides which CUDA runs, whatever the kernel module's version.
void add_forward_compatibility(Driver& driver, const Catalog& catalog) {
    driver.forward_compatibility = forward_compatibility_library();
    if (driver.forward_compatibility.empty()) {
        if (!driver.cuda) driver.cuda = catalog.nvidia.cuda_of_driver(driver.version);
        return;
    }
    driver.forward_version = version_of_libcuda(driver.forward_compatibility);
    if (driver.forward_version) driver.cuda = catalog.nvidia.cuda_of_driver(*driver.forward_version);
}

std::vector<Gpu> select_by_uuid(const std::vector<Device>& devices, const std::vector<std::string_view>& entries) {
    std::vector<Gpu> visible;
    for (const auto entry : entries) {
        const auto fits = [&](const Device& device) { return device.uuid.starts_with(text::trim(entry)); };
        if (std::count_if(devices.begin(), devices.end(), fits) != 1) break;
        visible.push_back(std::find_if(devices.begin(), devices.end(), fits)->gpu);
    }
    return visible;
}

}  // namespace

DriverAnswer read_nvidia_smi(std::string_view table) {
    DriverAnswer answer;
    for (const auto line : text::split(table, '\n')) {
        const auto fields = text::split(line, ',');
        const auto version = fields.size() < 3 ? std::nullopt : Version::parse(fields[2]);
        if (!version) continue;
        answer.driver = Driver{*version};
        const auto capability = fields.size() > 3 ? Series::parse(text::trim(fields[3])) : std::nullopt;
        answer.devices.push_back(
            {{std::string(text::trim(fields[1])), capability}, std::string(text::trim(fields[0]))});
    }
    return answer;
}

DriverAnswer read_kernel_files(const fs::path& root) {
    DriverAnswer answer;
    const auto banner = sys::read_file(root / "proc/driver/nvidia/version").value_or("");
    const auto said =
        std::string(text::before(banner, "\n")) + " " + sys::read_file(root / "sys/module/nvidia/version").value_or("");
    for (const auto word : text::words(said)) {
        if (const auto version = Version::parse(word); version && version->release().size() > 1 && !answer.driver) {
            answer.driver = Driver{*version};
        }
    }
    for (const auto& path : sys::expand(root / "proc/driver/nvidia/gpus/*/information")) {
        const auto information = sys::read_file(path).value_or("");
        const auto field = [&](std::string_view key) { return std::string(field_of(information, key)); };
        if (field("GPU Excluded:") != "Yes") answer.devices.push_back({{field("Model:")}, field("GPU UUID:")});
    }
    return answer;
}

std::vector<Gpu> visible_gpus(std::vector<Device> devices, const std::optional<std::string>& selection,
                              bool in_bus_order) {
    std::vector<Gpu> visible;
    // A MIG instance's UUID does not name its card, so every card counts.
    if (!selection || selection->starts_with("MIG-")) {
        for (const auto& device : devices) visible.push_back(device.gpu);
        return visible;
    }
    const auto entries = text::split(*selection, ',');
    if (selection->starts_with("GPU-")) return select_by_uuid(devices, entries);
    if (!in_bus_order) {  // CUDA numbers the fastest first
        std::stable_sort(devices.begin(), devices.end(), [](const Device& left, const Device& right) {
            return left.gpu.capability > right.gpu.capability;
        });
    }
    std::vector<size_t> chosen;
    for (auto entry : entries) {
        entry = text::trim(entry);
        const auto index = text::number<size_t>(text::take_while(entry, text::is_digit));
        if (!index || *index >= devices.size()) break;
        if (has(chosen, *index)) return {};
        chosen.push_back(*index);
    }
    // Every card before Ampere is slower than those from it on, but among these the capability does not tell the order.
    const auto is_recent = [&](size_t index) { return devices[index].gpu.capability >= Series{8, 0}; };
    const auto is_unsure = [&](size_t index) {
        return std::ranges::any_of(chosen, [&](size_t each) {
            return is_recent(each) && is_recent(index) && devices[each].gpu.capability != devices[index].gpu.capability;
        });
    };
    for (const size_t index : chosen) visible.push_back(devices[index].gpu);
    for (size_t index = 0; index < devices.size() && !in_bus_order; ++index) {
        if (!has(chosen, index) && is_unsure(index)) visible.push_back(devices[index].gpu);
    }
    return visible;
}

GpuProbe::GpuProbe() : nvml_(ask_nvml, nvml_argument, sys::probe_time_limit()) {}

void GpuProbe::finish(Environment& environment, const Catalog& catalog) {
    DriverAnswer answer;
    bool mismatch = false;
    bool failed = false;
    const auto take = [&](const char* source, DriverAnswer next) {
        answer = std::move(next);
        mismatch = mismatch || answer.version_mismatch;
        failed = failed || !answer.failure.empty() || !answer.faults.empty();
        append(environment.gpu_faults, answer.faults);
        if (!answer.failure.empty()) environment.problems.push_back({source, answer.failure});
    };
    const auto outcome = nvml_.wait();
    take("NVML", outcome.ok() ? read_nvml_answer(outcome.out) : DriverAnswer{.failure = outcome.describe()});
    if (!answer.driver && !mismatch) {
        take("nvidia-smi", ask_nvidia_smi());
        if (answer.driver) environment.gpu_faults.clear();  // the faults came from a broken NVML, not from the GPUs
    }
    if (!answer.driver && !answer.has_no_devices && !sys::on_windows) take("/proc", read_kernel_files("/"));
    if (mismatch) environment.problems.push_back({driver_mismatch, "NVML reports a driver/library version mismatch"});
    if (!answer.driver && (failed || mismatch)) return;

    if (answer.driver) add_forward_compatibility(*answer.driver, catalog);
    for (auto& device : answer.devices) {
        if (!device.gpu.capability) device.gpu.capability = catalog.nvidia.capability_of(device.gpu.name);
    }
    const auto selection = sys::variable("CUDA_VISIBLE_DEVICES");
    environment.driver = Fact<Driver>::found(answer.driver);
    environment.gpus = visible_gpus(answer.devices, selection, sys::variable_text("CUDA_DEVICE_ORDER") == "PCI_BUS_ID");
    environment.host->cuda_visible_devices = selection;
    environment.host->hidden_gpus = answer.devices.size() - std::min(answer.devices.size(), environment.gpus->size());
}

}  // namespace fa_doctor::probe
