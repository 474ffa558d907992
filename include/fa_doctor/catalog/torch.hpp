#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/model/environment.hpp"

namespace fa_doctor::catalog {

struct TorchRelease {
    Version newest;
    Series oldest_python;
    Series newest_python;
    std::vector<Series> free_threaded_pythons;
    std::vector<Series> cudas;
    std::optional<Series> pypi_cuda;
    Strings tritons;  // what each patch release pins, in order; "?" where that is unknown
    std::string torchvision;
    std::string torchaudio;  // beside PyPI's build; for another CUDA, ask torchaudio_for

    bool is_learnt = false;  // from an index, after this program was made

    bool supports(const tags::PythonAbi& python) const;

    /// As a line of torch_releases.tsv.
    std::string row() const;
};

/// The file, beside the built-in ones, of the releases that `index update` has learnt. It is like torch_releases.tsv.
inline constexpr const char* learnt_torch_file = "learnt_torch_releases.tsv";

/// torch's official releases and builds.
class TorchTable {
public:
    explicit TorchTable(const DataFiles& files);

    /// Oldest first.
    const std::vector<TorchRelease>& releases() const { return releases_; }
    const TorchRelease* find_release(Series torch) const;

    /// These two answer nothing where the table does not know.
    std::optional<bool> cxx11_abi(Series torch, std::optional<Series> cuda, const std::string& platform) const;
    std::optional<GpuCodes> gpu_code(Series torch, Series cuda, const std::string& platform) const;
    /// The triton that this torch pins on Linux.
    std::optional<Version> triton_for(const Version& torch) const;
    bool is_built_for(Series torch, Series cuda, const std::string& platform) const;
    int oldest_gcc_for(Series torch) const;

    /// The oldest C++ that the headers of this torch accept, such as 17.
    int cxx_standard_for(Series torch) const;
    /// Only for a release of the built-in table; for a later one the answer above is a guess.
    std::optional<int> known_cxx_standard(Series torch) const;

    /// The torchaudio that imports beside this build, and that its index holds.
    std::string torchaudio_for(const TorchRelease& release, Series cuda) const;

    /// The torch that a version string such as "2.6.0+cu124" stands for.
    Torch derive(const Version& version, std::optional<Series> stated_cuda, const std::string& platform) const;

private:
    struct BuildRule {
        Specifier torch;
        Specifier cuda;
        std::string_view platform;
        std::string_view abi;
        std::string_view gcc;
        std::string_view cxx;
        std::string_view torchaudio;
        std::string_view architectures;
    };

    std::string_view build_fact(std::string_view BuildRule::* column, Series torch, std::optional<Series> cuda,
                                const std::string& platform) const;

    std::vector<TorchRelease> releases_;
    std::vector<BuildRule> builds_;
};

}  // namespace fa_doctor::catalog
