#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/model/fact.hpp"
#include "fa_doctor/model/library.hpp"
#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/pep/wheel_name.hpp"

namespace fa_doctor {

struct Python {
    enum class Kind { unknown, system, venv, uv_venv, conda };

    std::string executable;  // empty for a described machine
    Version version;
    bool free_threaded = false;
    bool cpython = true;
    Kind kind = Kind::unknown;
    std::string chosen_because;
    std::string prefix;
    std::string site_packages;
    bool has_pip = true;
    bool externally_managed = false;
    bool lacks_headers = false;                  // on Windows, its include and libs folders
    std::string uv_project;                      // the folder of a uv.lock that governs this environment
    std::string poetry_project;                  // the same for a poetry.lock
    std::map<std::string, std::string> markers;  // the PEP 508 variables that only a probe can tell

    tags::PythonAbi abi() const { return {version.series(), free_threaded, cpython}; }
};

struct Torch {
    enum class Build { release, nightly, ngc, source };

    Version version;
    Fact<Series> cuda;
    std::string rocm;
    std::optional<bool> cxx11_abi;
    std::optional<GpuCodes> gpu_code;
    std::optional<int> cxx_standard;  // the oldest C++ that its headers accept: 17 or 20
    Build build = Build::release;
    bool from_conda = false;
    std::string location;
    std::optional<LoadFailure> failure;

    /// "cpu", "rocm" or "xpu", for a torch without CUDA.
    std::string other_device() const {
        return !rocm.empty() ? "rocm" : version.local().starts_with("xpu") ? "xpu" : "cpu";
    }

    /// The version that other packages' pins are checked against: conda's 2.5.1.post303 is 2.5.1.
    Version pinned_as() const { return build == Build::release ? version.base_version() : version.public_version(); }

    /// "2.10.0 with CUDA 12.8".
    std::string describe() const { return version.public_version().str() + (cuda ? " with CUDA " + cuda->str() : ""); }

    /// The requirement that keeps an installer from replacing it.
    std::string pin() const { return "torch==" + version.public_version().str(); }
};

/// Tells releases, nightlies, NGC snapshots and other source builds apart by their version.
Torch::Build torch_build_of(const Version& version, bool from_conda = false);

struct Toolkit {
    std::string path;  // of nvcc
    Series version;
    std::string home;
    std::optional<int> newest_gcc;
    bool has_headers = true;
    bool has_curand = true;
};

struct Driver {
    Version version;
    std::optional<Series> cuda;
    std::string forward_compatibility;       // a newer user-space driver that loads in its place
    std::optional<Version> forward_version;  // of that library, where its file name tells
};

/// Why CUDA cannot use a GPU that the driver knows of.
struct GpuFault {
    enum class Kind { no_libcuda, lost, no_permission, no_nvml, other };

    Kind kind = Kind::other;
    std::string detail;
};

struct Gpu {
    std::string name;
    std::optional<Series> capability;
};

struct Compiler {
    std::string path;
    Series version;
    bool clang = false;
};

struct Toolchain {
    std::string cuda_home;
    std::string cuda_home_source;
    std::vector<Toolkit> other_toolkits;
    std::optional<Compiler> compiler;
    std::vector<Compiler> other_compilers;
    std::string ninja;
    std::string ninja_off_path;
    bool has_python_headers = true;
};

struct Host {
    std::string package_manager;
    std::string cpu;
    uint64_t cores = 1;
    uint64_t memory = 0;
    uint64_t open_files = 0;
    uint64_t open_files_ceiling = 0;
    std::optional<uint64_t> shared_memory;
    bool root = false;
    bool wsl = false;
    std::optional<std::string> cuda_visible_devices;
    uint64_t hidden_gpus = 0;
    std::string ld_library_path;
    std::string python_path;
};

struct Package {
    Version version;
    std::string installer;
    std::string location;
    std::vector<LibraryReport> libraries;
    std::optional<ImportTrial> trial;
    Strings modules;  // its top-level ones
    Strings missing_needs;
    std::string build_label;  // such as "cu128", where its version, its files or its wheel's name tell
    bool shadowed = false;    // Python imports another copy of one of its modules

    /// Unknown where no library was examined, only the driver is missing, or another copy is imported.
    std::optional<bool> loads() const;

    /// How far it was looked into.
    enum class Checked { metadata, libraries, import, kernel };
    Checked checked() const;
};

/// A copy of a package, or of its metadata, that stands in front of the installed one.
struct Shadow {
    enum class Kind {
        search_path,     // a module earlier on sys.path
        working_folder,  // a module that wins only where Python is started in this folder
        other_install,   // a whole install, metadata included, earlier on sys.path
        stale_metadata,  // metadata of another version, beside the true one
    };

    Kind kind = Kind::search_path;
    std::string package;
    std::string module;
    std::string path;
    std::string hidden;  // what it stands in front of; empty where nothing is installed
    std::string via;     // "PYTHONPATH", the .pth file that puts it on sys.path, or empty

    /// The entry of sys.path that holds it.
    std::string folder() const;
};

/// The versions of `package` that another installed distribution accepts.
struct Dependency {
    std::string package;
    std::string required_by;
    Specifier range;
    std::optional<Version> ceiling;  // where the check compares whole versions, so that 2.8.3+cu12 is above 2.8.3
    bool is_required = false;        // its metadata asks for the package, so its absence is a fault too
    bool in_binary = false;          // a compiled module checks it
    std::string extras;
    std::string url;  // where it must come from

    bool accepts(const Version& version) const { return range.contains(version) && (!ceiling || version <= *ceiling); }
    Requirement requirement() const {
        return {.name = package, .extras = extras, .specifier = url.empty() ? range : Specifier(), .url = url};
    }
};

/// Files of one distribution that are not as its RECORD lists them.
struct Damage {
    enum class Kind { changed, missing, cut_short, overwritten };  // the least grave first

    std::string package;
    Kind kind = Kind::changed;
    Strings files;  // of that kind: the libraries, and a few others
    uint64_t count = 0;
    std::string overwritten_by;
    bool overwriter_is_needed = false;  // by some installed package
    std::string lost_feature;           // that the overwriter's build lacks
};

/// What an installer that was stopped half-way left in site-packages.
struct Leftover {
    std::string path;     // such as ~orch, or a .dist-info without METADATA
    std::string package;  // these two only where that package is gone, and is to be put back
    std::string version;
};

struct DeepSpeed {
    std::optional<std::vector<Series>> interchangeable_cudas;  // none: any two of one major
    bool skips_cuda_check = false;
    Strings prebuilt_ops;
    std::optional<Series> built_for_torch;
    std::optional<Series> built_for_cuda;
    bool has_libaio = false;
    Strings stale_locks;
};

struct TransformerEngine {
    /// The distributions that it may be made of.
    static Strings parts() {
        return {"transformer-engine", "transformer-engine-torch", "transformer-engine-cu12", "transformer-engine-cu13"};
    }

    bool from_pypi = false;
    std::optional<LibraryReport> core;
    std::optional<LibraryReport> torch_extension;
    std::string cudnn;
    bool has_cudnn_headers = false;
};

/// A probe that gave no answer, or an answer that is itself a fault.
struct ProbeProblem {
    std::string subject;
    std::string detail;
    bool timed_out = false;
};

// Subjects that are more than a failed probe.
inline constexpr const char* broken_python = "python";
inline constexpr const char* broken_torch = "torch";
inline constexpr const char* driver_mismatch = "driver";

struct Environment {
    std::string node;
    std::string platform = "linux_x86_64";
    Fact<Series> glibc;
    std::optional<Series> musl;
    Fact<Python> python;
    Fact<Torch> torch;
    Fact<Toolkit> nvcc;
    Fact<Driver> driver;
    std::optional<std::vector<Gpu>> gpus;
    std::vector<GpuFault> gpu_faults;
    std::map<std::string, Package> packages;                      // those that were examined
    std::optional<std::map<std::string, std::string>> installed;  // every distribution's version
    std::vector<Shadow> shadows;
    std::vector<Dependency> dependencies;
    Strings torch_needs;  // what torch requires, and what those require
    Strings conda_owned;  // of the packages that a limit names
    /// Of those and the examined ones: "a folder", "git" or "a URL", for each that no index's namesake may replace.
    std::map<std::string, std::string> installed_from;
    std::vector<Damage> damage;
    std::vector<Leftover> leftovers;
    std::string old_visual_cxx;                     // the msvcp140.dll that loads, where it is from before 14.40
    std::map<std::string, std::string> long_paths;  // each package's longest, where Windows does not allow it
    std::vector<TriedImport> imports;               // every real import of this run
    std::optional<Host> host;
    std::optional<Toolchain> toolchain;
    std::optional<DeepSpeed> deepspeed;
    std::optional<TransformerEngine> transformer_engine;
    std::string unfinished_install;
    std::vector<ProbeProblem> problems;
    std::map<std::string, std::string> origin;  // "probed", "stated" or "derived"

    bool is_windows() const { return platform.starts_with("win"); }
    /// A Linux machine that was not probed is taken to have apt-get, as most that train models do.
    std::string package_manager() const { return host ? host->package_manager : is_windows() ? "" : "apt-get"; }
    bool has_cuda_torch() const { return torch && torch->cuda; }
    bool has_torch_without_cuda() const { return torch && torch->cuda.is_absent(); }
    bool is_stated(const std::string& fact) const { return origin.contains(fact) && origin.at(fact) == "stated"; }
    bool has_gpu() const { return gpus && !gpus->empty(); }

    /// Distinct, ascending, and only those that are known.
    std::vector<Series> capabilities() const;
    std::string gpu_name(Series capability) const;
    const Package* package(const std::string& name) const;
    std::optional<Version> installed_version(const std::string& name) const;
    bool is_met(const Dependency& dependency) const;
    bool is_torch_or_its_dependency(const std::string& name) const { return name == "torch" || has(torch_needs, name); }
    bool is_condas(const std::string& name) const;
    /// Not so for what came from conda, a folder, git or a URL.
    bool is_replaceable(const std::string& name) const { return !is_condas(name) && !installed_from.contains(name); }

    /// "torchvision 0.25.0", or only the name of a package that is not installed.
    std::string label_of(const std::string& name) const;
    /// By the tags alone.
    bool can_install(const WheelName& wheel) const;
    bool has_all(const std::vector<Requirement>& requirements) const;
    MarkerValues marker_values() const;

    /// Leaves out torch, which only a plan may change.
    std::vector<Requirement> missing_needs(const Metadata& metadata, std::string_view extras = "") const;
};

inline constexpr size_t longest_windows_path = 259;

/// In letters, since UTF-8 takes three bytes for a Chinese one.
inline size_t windows_length(std::string_view path) {
    return std::ranges::count_if(path, [](unsigned char c) { return (c & 0xC0) != 0x80; });
}

inline const char* abi_name(bool cxx11) { return cxx11 ? "new" : "old"; }

}  // namespace fa_doctor
