#include "fa_doctor/catalog/nvidia.hpp"

namespace fa_doctor::catalog {

std::optional<Series> NvidiaTable::capability_of_card(const std::string& lower_name) const {
    auto spaced = text::replace_all(text::replace_all(lower_name, "rtx", " rtx "), "gtx", " gtx ");
    spaced = text::replace_all(spaced, "0ti", "0 ti");
    std::replace_if(spaced.begin(), spaced.end(), [](char c) { return !text::is_alnum(c); }, ' ');
    const auto present = text::words(spaced);
    for (const auto& row : cards_) {
        for (const auto choice : text::split(row["names"], ',')) {
            const auto wanted = text::words(choice);
            if (std::all_of(wanted.begin(), wanted.end(), [&](auto word) { return has(present, word); })) {
                return Series::parse(row["capability"]);
            }
        }
    }
    return std::nullopt;
}

NvidiaTable::NvidiaTable(const DataFiles& files) : cards_(files.table("gpus.tsv")) {
    for (const auto& row : files.table("cuda_releases.tsv")) {
        const auto [oldest, newest] = text::cut(row["capabilities"], "-");
        cuda_releases_.push_back({.version = Series::parse(row["cuda"]).value(),
                                  .driver_floor = Version(row["floor"]),
                                  .paired_driver = Version(row["paired"]),
                                  .newest_gcc = text::number(row["gcc"]),
                                  .oldest_gpu = Series::parse(oldest).value(),
                                  .newest_gpu = Series::parse(newest).value(),
                                  .later_gpus = series_list(row["except"])});
    }
}

std::optional<int> NvidiaTable::newest_gcc(Series cuda) const {
    const auto* release = find_cuda_release(cuda);
    return release != nullptr ? release->newest_gcc : std::nullopt;
}

const CudaRelease* NvidiaTable::find_cuda_release(Series cuda) const {
    for (const auto& release : cuda_releases_) {
        if (release.version == cuda) return &release;
    }
    return nullptr;
}

std::optional<Version> NvidiaTable::driver_floor(Series cuda) const {
    std::optional<Version> floor;
    for (const auto& release : cuda_releases_) {
        if (release.version.major == cuda.major && release.version <= cuda) floor = release.driver_floor;
    }
    return floor;
}

bool NvidiaTable::driver_runs(const Driver& driver, Series cuda) const {
    if (driver.cuda && driver.cuda->major >= cuda.major) return true;
    if (!driver.forward_compatibility.empty() && !driver.forward_version) return true;  // nothing is known of it
    const auto floor = driver_floor(cuda);
    return !driver.cuda && (!floor || driver.forward_version.value_or(driver.version).part(0) >= floor->part(0));
}

std::optional<Series> NvidiaTable::cuda_of_driver(const Version& driver) const {
    if (driver.part(0) > cuda_releases_.back().paired_driver.part(0)) return std::nullopt;
    std::optional<Series> newest;
    for (const auto& release : cuda_releases_) {
        if (release.paired_driver.part(0) <= driver.part(0)) newest = release.version;
    }
    return newest;
}

std::optional<Series> NvidiaTable::capability_of(std::string_view gpu) const {
    const auto name = text::lower(text::trim(gpu));
    std::string_view digits = name;
    if (!text::consume(digits, "sm_")) text::consume(digits, "sm");
    auto code = GpuCode::parse("sm_" + std::string(digits));
    if (const auto [first, second] = text::cut(digits, "."); second.size() == 1) {
        code = GpuCode::parse("sm_" + std::string(first) + std::string(second));
    }
    if (code && code->capability.major >= 3 && code->capability.major < 30) return code->capability;
    return capability_of_card(name);
}

std::optional<Series> NvidiaTable::gpu_beyond(Series toolkit, const std::vector<Series>& gpus) const {
    const auto* release = find_cuda_release(toolkit);
    for (const auto gpu : gpus) {
        if (release != nullptr && !release->compiles_for(gpu)) return gpu;
    }
    return std::nullopt;
}

}  // namespace fa_doctor::catalog
