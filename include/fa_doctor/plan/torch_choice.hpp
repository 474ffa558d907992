#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/plan/request.hpp"

namespace fa_doctor::plan {

/// One of torch's official builds.
struct TorchBuild {
    const catalog::TorchRelease* release = nullptr;
    Series cuda;
    uint64_t patches_back = 0;  // for a package that pins an earlier patch release than the newest

    Version version() const;

    /// Such as "cu128", which is also its folder on PyTorch's index.
    std::string label() const;
    bool is_on_pypi(const std::string& platform) const;
};

/// The builds that every node's Python, driver, GPUs and glibc can run, in the order of `torch_candidates`.
std::vector<TorchBuild> runnable_torches(const std::vector<Environment>& nodes, const Catalog& catalog);

/// The version under which a folder of PyTorch's index has a companion of torch. Those for Arm have no label.
std::string labelled_for(const std::string& version, const std::string& folder, const Environment& environment);

/// The folder of PyTorch's index that has a build of this label.
std::string backend_of(const Version& version);

Environment with_torch(Environment environment, Torch torch);

/// The torchvision or torchaudio that was released with the build; empty for any other package.
std::string companion_version(const std::string& package, const TorchBuild& build, const Catalog& catalog);

/// The address of one folder of PyTorch's index.
std::string torch_index(const std::string& folder);

/// The folder of PyTorch's index that has this very torch; empty where it is PyPI's.
std::string folder_of_torch(const Environment& environment, const Catalog& catalog);

/// What brings the installed torch again; nothing for a snapshot, which no index keeps.
std::optional<RequestItem> same_torch(const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::plan
