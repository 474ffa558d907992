#pragma once

#include <optional>
#include <vector>

#include "fa_doctor/match/choice.hpp"
#include "fa_doctor/model/remedy.hpp"
#include "fa_doctor/plan/fix.hpp"

namespace fa_doctor::plan {

/// One of torch's official builds.
struct TorchBuild {
    const knowledge::TorchRelease* release = nullptr;
    Series cuda;
    uint64_t patches_back = 0;  // for a package that pins an earlier patch release than the newest

    Version version() const;

    /// Such as "cu128", which is also its folder on PyTorch's index.
    std::string label() const;
    bool is_on_pypi(const std::string& platform) const;
};

struct TorchChoice {
    TorchBuild build;
    std::optional<Wheel> wheel;  // that fits it
};

/// The builds that every node's Python, driver, GPUs and glibc can run: nearest to the present torch first, and with
/// no torch, newest first.
std::vector<TorchBuild> runnable_torches(const std::vector<Environment>& nodes, const Knowledge& knowledge);

/// The nearest of those that the remedy allows.
std::optional<TorchBuild> torch_within(const remedy::ChangeTorch& wanted, const std::vector<Environment>& nodes,
                                       const Knowledge& knowledge);

Environment with_torch(Environment environment, const TorchBuild& build, const Knowledge& knowledge);
Environment with_torch(Environment environment, Torch torch);

/// The torchvision or torchaudio that was released with the build; empty for any other package.
std::string companion_version(const std::string& package, const TorchBuild& build, const Knowledge& knowledge);

/// The address of one folder of PyTorch's index.
std::string torch_index(const std::string& folder);

/// The folder of PyTorch's index that has this very torch; empty where it is PyPI's.
std::string folder_of_torch(const Environment& environment, const Knowledge& knowledge);

/// The best of `wheels` for one machine.
std::optional<match::Verdict> best_wheel(const std::vector<Wheel>& wheels, const Environment& environment,
                                         const match::Query& query, const Knowledge& knowledge);

/// The nearest runnable torch for which one of `wheels` is sure to fit.
std::optional<TorchChoice> nearest_torch_with_wheel(const std::vector<Environment>& nodes,
                                                    const std::vector<Wheel>& wheels, const match::Query& query,
                                                    const Knowledge& knowledge);

/// The installer's arguments for the build, with the torchvision and any torchaudio that go with it.
Strings torch_arguments(const TorchBuild& build, const Environment& environment, const Knowledge& knowledge);

/// The steps that install the build and its companions, and words that say what they do.
Fix torch_change_fix(const TorchBuild& build, const Environment& environment, const Knowledge& knowledge);

/// "this changes torch from 2.16.0 to 2.14.1"; empty where the version stays.
std::string change_of_version(const TorchBuild& build, const Environment& environment);

/// Installs the present torch again, in the same version and build.
Fix restore_torch(const Environment& environment, const Knowledge& knowledge);

}  // namespace fa_doctor::plan
