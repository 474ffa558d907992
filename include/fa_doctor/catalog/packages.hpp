#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/model/code.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/pep/requirement.hpp"

// docs/contributing/specs.md describes each field.
namespace fa_doctor::catalog {

/// Whether a path, whole or inside site-packages, ends as a spec's pattern says.
bool is_library_like(const std::string& pattern, std::string_view path);

/// Where the code of another package states which versions of this one it accepts.
struct LimitRule {
    Strings required_by;
    Strings files;
    Strings lowest_marker;  // texts to find one after another; the version follows the last
    Strings lowest_for_blackwell_marker;
    Strings highest_marker;
    Strings below_marker;  // of the first version that is too new
    bool stops_import = false;
    std::string off_switch;
    std::optional<Specifier> counts_local_label;
    Code code = Code::package_conflict;
    std::string effect;
    std::string setting;
    std::vector<Requirement> fallback_with;  // with these installed, the setting works without the package
    std::string fallback;

    Strings files_of(const std::string& package) const;
};

/// A package without which this one imports, but lacks what people install it for.
struct IncompleteWithout {
    Requirement need;
    std::string effect;
    Specifier rather;  // the versions of this package that do not need it
};

/// Another way to the same end, for when no wheel fits.
struct Alternative {
    std::string package;  // to install; empty where there is nothing to install
    std::optional<Specifier> gpus;
    bool for_unknown_gpus = false;
    std::string platform = "*";
    std::vector<Requirement> with;
    bool removes_broken_copy = false;
    std::string summary;
};

/// The library that the package calls on some GPUs.
struct GpuLibrary {
    Specifier gpus;
    std::string pattern;
};

struct BuildRecipe {
    bool on_pypi = false;
    bool is_quick = false;
    bool compiles_on_use = false;
    std::string source;  // a URL that an installer takes
    std::string source_place = "a checkout of its source";
    std::vector<std::pair<std::string, std::string>> variables;
    std::string families_variable;
    std::vector<Series> families;
    std::optional<Series> newest_family;
    std::optional<Series> oldest_nvcc;
    std::vector<std::pair<Specifier, Series>> nvcc_for_gpus;
    std::optional<int> cxx_standard;
    uint64_t memory_per_job = 4'000'000'000;
    Strings run_time_needs;
};

/// Where some versions load, and then cannot run.
struct KnownFailure {
    Specifier versions;
    Specifier torch;
    Specifier gpus;
    Specifier driver;
    std::string effect;
    std::string message;  // a part of the line that it leaves in a log
    Specifier rather;     // the versions to take in their place
};

struct PackageSpec {
    enum class FollowsTriton { no, same_version, same_series };

    std::string name;
    Specifier versions;  // those that this is true of
    bool is_default = false;
    bool always_checked = false;
    Strings aliases;
    Strings similar_projects;
    std::string part_of;
    std::string on_windows;
    std::string note;

    // Where its wheels come from, and which of them fit.
    Strings publishers;
    bool installer_fallback = false;
    bool has_namesake = false;
    Strings cuda_variants;  // "cu126" where NAME-cu126 is its build for that CUDA
    bool released_with_torch = false;
    Strings repositories;  // its own on GitHub, as OWNER/NAME
    std::string platforms;
    std::string parts;
    std::optional<Version> oldest_version;
    std::string build_label_file;
    bool needs_cuda = false;
    bool cpu_build_serves = false;
    std::optional<Series> oldest_gpu;
    std::string oldest_gpu_name;
    Specifier limited_gpus;
    std::string gpu_limitation;
    std::string superseded;
    std::optional<Version> successor;
    std::string same_version_as;
    FollowsTriton follows_triton = FollowsTriton::no;

    // What it is made of, and what it needs.
    Strings modules;
    Strings lazy_names;
    Strings required_libraries;
    Strings one_of_libraries;
    Strings opens_first;
    std::vector<GpuLibrary> gpu_libraries;
    bool loads_late = false;
    std::string fallback;  // what it does where its libraries do not load
    bool gpu_code_is_optional = false;
    bool is_picked_up = false;
    std::string system_libraries;
    std::string system_package;
    std::string extension_module;
    std::string extension_importer;
    Strings imports;
    Strings undeclared_needs;
    std::optional<int> extra_cuda_major;
    std::string cuda_extra;
    Strings replaces;
    Strings overwrites;
    std::string feature;
    std::vector<IncompleteWithout> incomplete_without;
    std::vector<LimitRule> limits;
    std::vector<KnownFailure> failures;
    std::string kernel;

    // When no wheel fits.
    std::vector<Alternative> alternatives;
    std::string without;
    BuildRecipe build;

    /// Whether a wheel is what it needs. One that compiles on use gets a wheel where one fits, and is whole without.
    bool has_wheels() const { return !publishers.empty() && !build.compiles_on_use; }
    /// Whether PyPI has it under this name, as a wheel or as source.
    bool is_on_pypi() const { return has(publishers, "pypi") || build.on_pypi || build.compiles_on_use; }
    /// Null where none is known to hold there.
    const KnownFailure* failure_of(const Version& version, const Environment& environment) const;
    bool is_made_for(const std::string& platform) const;

    /// These take a path inside site-packages, or a whole one.
    bool needs_library(std::string_view path) const;
    bool has_several_builds_of(std::string_view path) const;

    /// "a" where the first module is "a.b".
    std::string top_module() const;
};

/// The package as its newest versions are, then a copy for each `[[versions]]`, and the same for each CUDA variant.
std::vector<PackageSpec> read_specs(std::string_view name, std::string_view contents);

/// A spec is parsed when it is first asked for. Any thread may ask.
class PackageTable {
public:
    using Specs = std::vector<const PackageSpec*>;

    explicit PackageTable(const DataFiles& files);

    /// The packages whose file holds `words`, such as a field's name, each as its newest versions are.
    const Specs& mentioning(const std::string& words) const;
    const Specs& all() const { return mentioning(""); }
    const PackageSpec* find(std::string_view name) const;
    const PackageSpec* find(std::string_view name, const Version& version) const;

    /// The one that a command is about when none is named.
    /// The spec of the version that is installed, if one is.
    const PackageSpec* find_installed(const std::string& name, const Environment& environment) const;
    const PackageSpec& default_package() const;

    /// The name under which a package is published, where people know it by another.
    std::string real_name(const std::string& name) const;

    /// Those of its own spec, or of the spec that counts it among its parts.
    Strings publishers_of(std::string_view name) const;
    bool has_wheels(std::string_view name) const;
    bool is_always_checked(std::string_view name) const;
    /// Without those whose spec only tells how they are imported, or what they overwrite.
    Strings names() const;
    Strings names_with_wheels() const;
    Strings file_names() const;
    /// Of every package, without parsing any spec: Python is asked for them before it is known what is installed.
    Strings top_modules() const;

    /// The package that has this one's job on the platform.
    std::string name_on(const std::string& name, const Environment& environment) const;
    /// The package that this one is a part of, or else itself.
    std::string whole_of(const std::string& name) const;

    /// The package that cannot do without a library of this file name.
    const PackageSpec* owner_of_library(std::string_view file_name) const;
    const LimitRule* find_limit_rule(std::string_view package, std::string_view required_by) const;

private:
    struct File {
        std::string_view contents;
        std::vector<PackageSpec> specs;  // empty until it is parsed
    };

    const std::vector<PackageSpec>& specs_in_file_of(std::string_view name) const;

    mutable std::recursive_mutex mutex_;
    mutable std::map<std::string_view, File, std::less<>> files_;
    mutable std::map<std::string, Specs> mentions_;
};

}  // namespace fa_doctor::catalog
