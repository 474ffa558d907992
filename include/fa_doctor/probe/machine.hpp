#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/probe/distributions.hpp"
#include "fa_doctor/probe/head_start.hpp"
#include "fa_doctor/probe/interpreter.hpp"

namespace fa_doctor::probe {

/// The folder, inside site-packages, that exists only while an install is under way or was cut short.
inline constexpr const char* journal_folder_name = ".fa-doctor-journal";

/// How far to look, beyond Python, torch and the GPUs.
struct Depth {
    bool toolchain = false;
    bool binaries =
        false;  // of the packages that are always checked, those named here, DeepSpeed and Transformer Engine
    Strings packages;
    bool all_extensions = false;
    bool suspects = false;  // also the packages whose metadata or build does not suit torch or a companion
};

/// This machine, with one Python environment on it.
class Machine {
public:
    /// It forks, so no other thread may be running.
    Machine(const std::string& stated_python, const Depth& depth, const Catalog& catalog);

    /// The same machine, were `view` to stand in the place of the `sites`.
    Machine(const Machine& real, const Strings& sites, const std::string& view, const Depth& depth,
            const Catalog& catalog);

    /// Null where the loader cannot be modelled.
    TorchProcess* process();

    /// Lets go of the files that the model has mapped, which Windows would not delete.
    void forget_process() { process_.reset(); }

    Environment environment;
    std::optional<Interpreter> interpreter;
    std::vector<Distribution> distributions;
    std::vector<Dependency> needs;  // of all installed packages, with what their binaries need of NumPy

private:
    void read_python_environment(const Depth& depth, const Catalog& catalog);
    void read_dependencies(const Depth& depth, const Catalog& catalog);
    void find_torch_shadows();
    bool is_suspect(const Distribution& distribution, const Catalog& catalog) const;
    using DamageCheck = std::future<std::vector<Damage>>;
    DamageCheck start_damage_check(const Depth& depth, const Catalog& catalog) const;
    void examine_packages(const Depth& depth, const Catalog& catalog);
    void add_examined(const Distribution& distribution, Package package, const Catalog& catalog);

    HeadStart head_start_;
    std::optional<std::unique_ptr<TorchProcess>> process_;
};

}  // namespace fa_doctor::probe
