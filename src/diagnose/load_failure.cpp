#include "fa_doctor/diagnose/load_failure.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/search_paths.hpp"
#include "fa_doctor/diagnose/windows.hpp"

namespace fa_doctor::diagnose {
namespace {

using Kind = LoadFailure::Kind;

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

class Classifier {
public:
    Classifier(const FailedLoad& load, const Environment& environment, const Catalog& catalog)
        : load_(load),
          failure_(load.failure),
          environment_(environment),
          torch_(environment.torch),
          catalog_(catalog) {}

    Cause cause() const {
        switch (failure_.kind) {
            case Kind::cpu:
                if (failure_.name == "Windows" || failure_.name == "Linux")
                    return wrong_build(Code::wheel_platform, "it was built for " + failure_.name,
                                       {dependent() + " is for another system"});
                return wrong_build(
                    Code::wheel_platform,
                    fmt::format("it was built for {}, not {}", failure_.name, tags::cpu_of(environment_.platform)),
                    {dependent() + " is for another CPU"});
            case Kind::python:
                return wrong_build(
                    Code::wheel_platform, "it was built for another Python",
                    {fmt::format("Python {} does not look for {}",
                                 environment_.python ? environment_.python->abi().tag() : "here", dependent())});
            case Kind::malformed:
                return wrong_build(Code::wheel_malformed, dependent() + " is damaged",
                                   {fmt::format("{}: {}", failure_.needed_by, failure_.name)});
            case Kind::cxx11_abi:
                return wrong_build(Code::abi_cxx11,
                                   fmt::format("it has the {} C++ ABI, and torch has the other", failure_.name), {});
            case Kind::driver:
                if (environment_.is_windows())
                    return {.code = Code::lib_missing,
                            .why = "the driver's nvcuda.dll is not there",
                            .evidence = {dependent() + " needs it"},
                            .advice = "install NVIDIA's driver"};
                return {.code = Code::lib_missing,
                        .why = "the driver's libcuda.so.1 is not on the loader's path",
                        .evidence = {dependent() + " needs it"},
                        .advice =
                            "in a container, start it with --gpus all and NVIDIA_DRIVER_CAPABILITIES=compute,utility"};
            case Kind::library:
                return missing_library();
            default:
                return missing_symbol();
        }
    }

private:
    std::string dependent() const { return std::string(text::file_name(failure_.needed_by)); }
    bool is_chosen_by_variable() const { return failure_.loaded_via.starts_with("LD_"); }

    /// A cause that another build of the package mends.
    Cause wrong_build(Code code, std::string why, Strings evidence) const {
        return {.code = code,
                .why = std::move(why),
                .evidence = std::move(evidence),
                .remedies = {remedy::Reinstall{.package = load_.package}}};
    }

    Strings copy_evidence() const {
        Strings evidence{fmt::format("{} needs {}", dependent(), demangle(failure_.name))};
        if (!failure_.provider.empty()) {
            evidence.push_back(
                fmt::format("{} loads, through {}, and lacks it", failure_.provider, failure_.loaded_via));
        }
        if (!failure_.better_copy.empty()) evidence.push_back(failure_.better_copy + " has it");
        return evidence;
    }

    /// A cause that is mended by having the loader take another copy of a library.
    Cause wrong_copy(Code code, std::string why) const {
        Cause cause{.code = code, .why = std::move(why), .evidence = copy_evidence()};
        if (environment_.is_windows()) {
            cause.advice = "rename or update the copy that loads";
        } else if (failure_.loaded_via == "LD_PRELOAD") {
            cause.advice = "stop preloading it";
            cause.remedies = {remedy::unset("LD_PRELOAD")};
        } else if (failure_.loaded_via == "LD_LIBRARY_PATH") {
            cause.advice = "take its folder off LD_LIBRARY_PATH";
            cause.remedies = {without_folder("LD_LIBRARY_PATH", environment_.host.value_or(Host()).ld_library_path,
                                             text::parent_path(failure_.provider))};
        } else {
            cause.advice = "load the right copy first";
            cause.remedies = {remedy::prepend("LD_PRELOAD", failure_.better_copy)};
        }
        return cause;
    }

    Cause shadowed() const {
        return wrong_copy(Code::lib_shadowed, fmt::format("{} puts another {} first", failure_.loaded_via,
                                                          text::file_name(failure_.provider)));
    }

    Cause old_libstdcxx() const {
        const auto* why = "the libstdc++ that loads is too old for it";
        const auto& python = environment_.python;
        if (python && python->kind == Python::Kind::conda && text::is_inside(failure_.provider, python->prefix)) {
            return {.code = Code::abi_libstdcxx,
                    .why = why,
                    .evidence = copy_evidence(),
                    .advice = "update conda's libstdc++",
                    .remedies = {remedy::run(Command::Tool::conda_add, {"libstdcxx-ng>=14"})}};
        }
        return failure_.better_copy.empty() ? wrong_build(Code::abi_libstdcxx, why, copy_evidence())
                                            : wrong_copy(Code::abi_libstdcxx, why);
    }

    Cause visual_cxx_fault(const char* why, Strings evidence) const {
        auto [advice, remedies] = newer_visual_cxx(failure_.provider, environment_);
        return {.code = Code::win_dll_load,
                .why = why,
                .evidence = std::move(evidence),
                .advice = advice,
                .remedies = remedies};
    }

    Cause needs_cuda_torch(const std::string& need) const {
        return {.code = Code::torch_no_cuda,
                .why = "it needs a CUDA build of torch",
                .evidence = {fmt::format("it needs {}, and torch {} has no CUDA", need, torch_->version.str())},
                .advice = "install a CUDA build of torch, or the CPU build of this package",
                .remedies = {remedy::ChangeTorch{}}};
    }

    static Cause needs_torch(std::string evidence) {
        return {.code = Code::torch_missing,
                .why = "it needs torch",
                .evidence = {std::move(evidence)},
                .advice = "install torch first"};
    }

    Cause built_for_other_torch(Strings evidence) const {
        const auto* why = "it was built for another torch";
        if (!torch_ || torch_->build == Torch::Build::release) {
            return wrong_build(Code::abi_torch_version, why, std::move(evidence));
        }
        evidence.emplace_back(
            "this torch is a snapshot, so its version cannot choose a wheel; an NGC image's own build, or one from "
            "source, will fit");
        return {.code = Code::abi_torch_prerelease,
                .why = why,
                .evidence = std::move(evidence),
                .remedies = {remedy::Compile{.package = load_.package}}};
    }

    Cause missing_library() const {
        const auto& name = failure_.name;
        const auto major = cuda_major_of(name);
        const auto need = fmt::format("{} needs {}", dependent(), name);
        if (!text::contains(name, ".")) {
            return wrong_build(Code::lib_missing, fmt::format("its module {} is not there", name), {});
        }
        if (is_visual_cxx_library(name))
            return visual_cxx_fault("the Visual C++ runtime is missing or too old", {need});
        if (text::glob_matches("python3*.dll", name))
            return wrong_build(Code::wheel_platform, "it was built for another Python", {need});
        if (is_torch_library(name) && !torch_) return needs_torch(need);
        const bool wants_cuda = major || (is_torch_library(name) && text::contains(name, "cuda"));
        if (wants_cuda && torch_ && torch_->cuda.is_absent()) return needs_cuda_torch(name);
        const auto torch_cuda = environment_.has_cuda_torch() ? std::optional(*torch_->cuda) : load_.torch_cuda;
        if (major && torch_cuda && major != torch_cuda->major) {
            return wrong_build(
                Code::abi_cuda_major,
                fmt::format("it was built for CUDA {}, and torch has CUDA {}", *major, torch_cuda->str()), {need});
        }
        // torch loads its own CUDA runtime before any extension, so a missing one is most likely of another major.
        if (major && !torch_cuda && load_.from_log && load_.package != "torch") {
            return wrong_build(Code::abi_cuda_major, fmt::format("it was built for CUDA {}", *major), {need});
        }
        if (!failure_.better_copy.empty() && environment_.is_windows()) {
            return {.code = Code::lib_missing,
                    .why = name + " is not in a folder that Python searches",
                    .evidence = {need, "there is a copy at " + failure_.better_copy},
                    .advice = "give its folder to os.add_dll_directory() before the import; PATH does not count"};
        }
        if (!failure_.better_copy.empty()) {
            return {.code = Code::lib_missing,
                    .why = name + " is not on the loader's path",
                    .evidence = {need, "there is a copy at " + failure_.better_copy},
                    .advice = "add its folder",
                    .remedies = {remedy::prepend("LD_LIBRARY_PATH", text::parent_path(failure_.better_copy))}};
        }
        if (is_torch_library(name) && !text::is_inside(failure_.needed_by, torch_->location)) {
            return built_for_other_torch(
                {fmt::format("{}, which torch {} does not have", need, torch_->version.str())});
        }
        auto cause = wrong_build(Code::lib_missing, name + " is not on this machine's library path",
                                 {need, "no copy was found in this environment or in a CUDA toolkit"});
        if (!major && !starts_with_any(name, {"libcu", "libnccl", "cu"})) {
            cause.advice = "install the package that provides " + name;
            cause.remedies.clear();
        }
        return cause;
    }

    Cause missing_torch_symbol() const {
        const auto& symbol = failure_.name;
        const auto shown = demangle(symbol);
        if (!torch_ && !load_.from_log) return needs_torch("it needs " + shown);
        const bool is_of_cuda =
            text::contains(shown, "::cuda::") || starts_with_any(symbol, {"_ZN3c104cuda", "_ZN2at4cuda"});
        if (torch_ && torch_->cuda.is_absent() && is_of_cuda) return needs_cuda_torch(shown);

        Strings evidence{fmt::format("it needs {}, which torch{} does not export", shown,
                                     torch_ ? " " + torch_->version.str() : "")};
        const auto own_abi = symbol_cxx11_abi(symbol);
        const bool abi_differs = blames_string_abi(load_, environment_, catalog_);
        const auto exporters = catalog_.symbols.releases_exporting(symbol);
        if (!exporters.empty() && !(torch_ && has(exporters, torch_->version.base_version())) &&
            !(abi_differs && own_abi)) {
            evidence.push_back(catalog_.symbols.describe_exporters(symbol));
        }
        if (!abi_differs) return built_for_other_torch(evidence);
        const bool is_new = own_abi ? *own_abi : *load_.cxx11_abi;
        return wrong_build(
            Code::abi_cxx11,
            fmt::format("it has the {} C++ ABI, and torch has the {}", abi_name(is_new), abi_name(!is_new)), evidence);
    }

    Cause missing_symbol() const {
        const auto& name = failure_.name;
        const auto provider = text::file_name(failure_.provider);
        const bool from_torch = failure_.kind == Kind::symbol && (is_torch_symbol(name) || is_torch_library(provider));
        if (is_visual_cxx_library(provider)) {
            const auto need = failure_.kind == Kind::symbol ? demangle(name) : "version " + name;
            return visual_cxx_fault("the Visual C++ runtime that loads is too old for it",
                                    {fmt::format("{} needs {} of {}", dependent(), need, failure_.provider)});
        }
        if (text::contains(name, "GLIBC_") || name.starts_with("__libc_") || provider == "libc.so.6" ||
            provider == "libm.so.6") {
            return wrong_build(Code::abi_glibc, "it was built for a newer glibc",
                               {fmt::format("{} needs {}, and this system has glibc {}", dependent(), name,
                                            environment_.glibc ? environment_.glibc->str() : "?")});
        }
        const bool is_standard_cxx =
            provider.empty() && starts_with_any(name, {"_ZNSt", "_ZNKSt", "_ZSt", "_ZTVNSt", "_ZTTNSt", "__cxa_"});
        if (is_standard_cxx || starts_with_any(name, {"GLIBCXX_", "CXXABI_"}) || provider.starts_with("libstdc++")) {
            return old_libstdcxx();
        }
        if (!failure_.better_copy.empty() && (is_chosen_by_variable() || !from_torch)) return shadowed();
        if (from_torch) return missing_torch_symbol();
        if (starts_with_any(name, {"Py", "_Py"})) {
            return wrong_build(Code::wheel_platform, "it was built for another Python", copy_evidence());
        }
        if (is_chosen_by_variable()) return shadowed();
        return wrong_build(Code::lib_missing,
                           provider.empty() ? "no library that loads has a symbol that it needs"
                                            : fmt::format("it needs another version of {}", provider),
                           copy_evidence());
    }

    const FailedLoad& load_;
    const LoadFailure& failure_;
    const Environment& environment_;
    const Fact<Torch>& torch_;
    const Catalog& catalog_;
};

}  // namespace

Cause classify(const FailedLoad& load, const Environment& environment, const Catalog& catalog) {
    return Classifier(load, environment, catalog).cause();
}

}  // namespace fa_doctor::diagnose
