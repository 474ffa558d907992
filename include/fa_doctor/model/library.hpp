#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/model/failure.hpp"
#include "fa_doctor/model/gpu_code.hpp"
#include "fa_doctor/pep/version.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {

/// What a shared object says about itself. An empty optional is "nothing" or "could not tell".
struct BinaryNeeds {
    std::string cpu;
    Strings libraries;
    bool links_torch = false;
    bool stable_abi = false;  // it uses torch only through the C functions that later releases keep
    std::optional<bool> cxx11_abi;
    std::optional<int> cuda_major;
    std::optional<Version> glibc;
    std::optional<Version> glibcxx;
    std::optional<Version> cxxabi;
    std::optional<GpuCodes> gpu_code;
};

/// The first thing that the dynamic loader, or Python around it, would refuse.
struct LoadFailure {
    enum class Kind { library, symbol_version, symbol, driver, cpu, python, malformed, cxx11_abi };

    Kind kind = Kind::library;
    std::string name;         // what is missing or wrong
    std::string needed_by;    // the file that asks for it
    std::string provider;     // the file that was expected to have it
    std::string loaded_via;   // the variable or mechanism that chose that file
    std::string better_copy;  // a file on this machine that does have it
};

struct LibraryReport {
    std::string path;
    BinaryNeeds needs;
    std::optional<LoadFailure> failure;
    bool required = true;               // false where importing the package does not load it
    bool complete = true;               // false where having no failure proves nothing
    bool first_container_only = false;  // of its GPU code
    bool is_unused_variant = false;     // one of several builds of a library, and not the one for this machine

    std::optional<std::vector<Series>> torch_releases;  // those that export all that it needs of torch

    bool is_broken() const { return failure && failure->kind != LoadFailure::Kind::driver; }
};

/// What happened when a module was imported for real.
struct ImportTrial {
    enum class Outcome { passed, failed, crashed, timed_out, needs_driver };
    enum class Kernel { not_run, passed, no_gpu, busy, wrong_result, failed, skipped };

    Outcome outcome = Outcome::passed;
    Kernel kernel = Kernel::not_run;
    std::string detail;
    Strings files;             // that the package's top-level modules were imported from
    std::string foreign_file;  // the first of those that is not the installed copy's
    std::string gpu_fault;     // torch's own reason, where plain torch fails on a GPU
    std::optional<Failure> failure;
    bool kernel_ran_before = false;  // a change, in the copy that was there

    /// An import that stops for want of a driver has shown no fault.
    bool has_failed() const { return outcome != Outcome::passed && outcome != Outcome::needs_driver; }
};

/// A package to import.
struct ImportTarget {
    std::string package;
    /// "a.b", "a.b:name" for `from a.b import name`, or "a:Name.member?" where a release may lack the name.
    /// With none, those that prove the package are taken.
    Strings modules;

    bool operator==(const ImportTarget&) const = default;
};

struct TriedImport {
    ImportTarget target;
    ImportTrial trial;
    Strings modules;  // that were imported for it
};

std::string demangle(const std::string& symbol);

/// The C++ string ABI that a mangled name uses, where it mentions a string.
std::optional<bool> symbol_cxx11_abi(std::string_view symbol);

/// Whether a name is in one of torch's own namespaces.
bool is_torch_symbol(std::string_view symbol);
bool is_torch_library(std::string_view soname);
bool is_driver_library(std::string_view soname);
bool is_visual_cxx_library(std::string_view name);

/// The CUDA major that a soname implies; libcufft.so.12 and its like imply none.
std::optional<int> cuda_major_of(std::string_view soname);

}  // namespace fa_doctor
