#pragma once

#include <optional>

#include "fa_doctor/binary/loader.hpp"
#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::probe {

/// "libc10.so" or "c10.dll".
inline std::string torch_library(const std::string& stem) {
    return sys::on_windows ? stem + ".dll" : "lib" + stem + ".so";
}

/// Reads torch's facts from its files. Nothing where `folder` has no readable version.py.
std::optional<Torch> read_torch(const fs::path& folder, const Interpreter& interpreter, const Catalog& catalog);

/// The inputs to the model of `import torch`, other than the libraries' contents.
struct TorchStart {
    struct Preload {
        std::string folder;
        std::optional<std::string> path;

        bool operator==(const Preload&) const = default;
    };

    TorchStart(const Interpreter& interpreter, const Fact<Torch>& torch);
    bool operator==(const TorchStart&) const = default;

    binary::ProcessSettings settings;
    Strings extension_suffixes;
    std::string torch_folder;  // empty where there is no torch
    Series series;
    Strings standard_modules;  // Python's own, which torch imports before it loads any library
    std::vector<Preload> preloads;
};

/// The interpreter as a process that has run `import torch`.
class TorchProcess {
public:
    /// Throws Malformed where the interpreter's own binary cannot be read.
    explicit TorchProcess(TorchStart start);

    const TorchStart& start() const { return start_; }

    /// Why `import torch` would fail in the loader.
    const std::optional<LoadFailure>& torch_failure() const { return torch_failure_; }

    /// False where torch itself does not load, since every extension would then fail for torch's reason.
    bool can_judge() const { return !torch_failure_ || torch_failure_->kind == LoadFailure::Kind::driver; }
    binary::Loader& loader() { return loader_; }

    /// Python looks only for its own suffixes, whatever the loader would make of the file.
    std::optional<LoadFailure> check_suffix(const std::string& path) const;

private:
    void import_torch();
    std::optional<LoadFailure> open_bindings(const std::string& path);
    void preload_nvidia_libraries(std::string_view only = {});

    TorchStart start_;
    binary::Loader loader_;
    std::optional<LoadFailure> torch_failure_;
};

}  // namespace fa_doctor::probe
