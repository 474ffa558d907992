#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/model/environment.hpp"

namespace fa_doctor::catalog {

struct CudaRelease {
    Series version;
    Version driver_floor;
    Version paired_driver;
    std::optional<int> newest_gcc;
    Series oldest_gpu;
    Series newest_gpu;
    std::vector<Series> later_gpus;  // within that range

    bool compiles_for(Series gpu) const { return gpu >= oldest_gpu && gpu <= newest_gpu && !has(later_gpus, gpu); }
};

/// CUDA's releases, the drivers that run them, and the GPUs' names.
class NvidiaTable {
public:
    explicit NvidiaTable(const DataFiles& files);

    /// Oldest first.
    const std::vector<CudaRelease>& cuda_releases() const { return cuda_releases_; }
    const CudaRelease* find_cuda_release(Series cuda) const;
    std::optional<int> newest_gcc(Series cuda) const;

    /// The oldest driver that runs programs built with this CUDA.
    std::optional<Version> driver_floor(Series cuda) const;
    bool driver_runs(const Driver& driver, Series cuda) const;

    /// The newest CUDA that a driver of this version reports.
    std::optional<Series> cuda_of_driver(const Version& driver) const;

    /// Takes "8.0", "80", "sm_80" or a card's name.
    std::optional<Series> capability_of(std::string_view gpu) const;

    /// The first of the GPUs that this toolkit cannot compile for.
    std::optional<Series> gpu_beyond(Series toolkit, const std::vector<Series>& gpus) const;

private:
    std::optional<Series> capability_of_card(const std::string& lower_name) const;

    std::vector<CudaRelease> cuda_releases_;
    std::vector<Row> cards_;
};

}  // namespace fa_doctor::catalog
