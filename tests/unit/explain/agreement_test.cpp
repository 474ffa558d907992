// One fault has one remedy, whether `check` saw it on the machine or `explain` read it in a log.
#include <functional>
#include <set>

#include "catch.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/explain/signature.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "logs.hpp"

using namespace logs;

namespace {

using Kind = LoadFailure::Kind;

struct Fault {
    Code code;
    std::string package;
    std::function<void(Environment&)> cause;
    std::string log;
};

Fault load_fault(Code code, const LoadFailure& failure, const std::string& message, const char* torch = "2.8.0+cu128") {
    return {.code = code,
            .package = flash_attn,
            .cause =
                [=](Environment& machine) {
                    machine.torch = torch_of(torch);
                    add_package(machine, flash_attn, "2.7.4", failure);
                },
            .log = "ImportError: /env/site-packages/flash_attn_2_cuda.so: " + message};
}

Fault symbol_fault(Code code, const std::string& symbol, const char* torch = "2.8.0+cu128") {
    return load_fault(code, {.kind = Kind::symbol, .name = symbol}, "undefined symbol: " + symbol, torch);
}

Fault machine_fault(Code code, const std::string& package, const std::string& log,
                    std::function<void(Environment&)> cause) {
    return {.code = code, .package = package, .cause = std::move(cause), .log = log};
}

std::vector<Fault> loader_faults() {
    return {
        symbol_fault(Code::abi_torch_version, "_ZN3c104cuda9SetDeviceEi"),
        symbol_fault(Code::abi_torch_prerelease, "_ZN3c104cuda9SetDeviceEi", "2.9.0.dev20250801+cu128"),
        symbol_fault(Code::abi_cxx11, "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs"),
        symbol_fault(Code::abi_glibc, "__libc_single_threaded"),
        symbol_fault(Code::abi_libstdcxx, "_ZSt28__throw_bad_array_new_lengthv"),
        symbol_fault(Code::wheel_platform, "PyLong_AsInt"),
        load_fault(Code::abi_cuda_major, {.name = "libcudart.so.11.0"},
                   "libcudart.so.11.0: cannot open shared object file"),
        load_fault(Code::lib_missing, {.name = "libmpi.so.40", .better_copy = "/mpi/libmpi.so.40"},
                   "libmpi.so.40: cannot open shared object file"),
        load_fault(Code::wheel_malformed, {.kind = Kind::malformed}, "invalid ELF header"),
        load_fault(Code::lib_shadowed, {.kind = Kind::symbol, .name = "ncclCommRegister", .loaded_via = "LD_PRELOAD"},
                   "undefined symbol: ncclCommRegister"),
    };
}

std::vector<Fault> machine_faults() {
    const std::string engine = "transformer-engine";
    return {
        machine_fault(Code::torch_missing, flash_attn, "ModuleNotFoundError: No module named 'torch'",
                      [](auto& machine) { machine.torch = Fact<Torch>::absent(); }),
        machine_fault(Code::torch_no_cuda, flash_attn, "AssertionError: Torch not compiled with CUDA enabled",
                      [](auto& machine) { machine.torch = torch_of("2.8.0+cpu"); }),
        machine_fault(
            Code::driver_too_old, flash_attn,
            "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).",
            [](auto& machine) { machine.driver = Driver{.version = Version("470.57"), .cuda = Series{11, 4}}; }),
        machine_fault(Code::driver_mismatch, flash_attn, "Failed to initialize NVML: Driver/library version mismatch",
                      [](auto& machine) { machine.problems = {{.subject = driver_mismatch}}; }),
        machine_fault(Code::gpu_none, flash_attn, "RuntimeError: No CUDA GPUs are available",
                      [](auto& machine) {
                          machine.gpus->clear();
                          machine.host->hidden_gpus = 1;
                      }),
        machine_fault(Code::gpu_unsupported, flash_attn,
                      "RuntimeError: FlashAttention only supports Ampere GPUs or newer.",
                      [](auto& machine) { machine = with_gpu(machine, {7, 5}); }),
        machine_fault(Code::gpu_no_kernel, flash_attn,
                      "RuntimeError: CUDA error: no kernel image is available for execution on the device",
                      [](auto& machine) { machine = with_gpu(healthy("2.6.0+cu124"), {12, 0}); }),
        machine_fault(Code::package_not_installed, "deepspeed", "ModuleNotFoundError: No module named 'deepspeed'",
                      [](auto& /*machine*/) {}),
        machine_fault(Code::package_conflict, flash_attn,
                      "File \"/env/site-packages/xformers/ops/fmha/flash.py\"\nImportError: Requires Flash-Attention "
                      "version >=2.7.1,<=2.8.1 but got 2.8.3.",
                      [](auto& machine) {
                          add_package(machine, flash_attn, "2.8.3");
                          machine.dependencies = {{.package = flash_attn,
                                                   .required_by = "xformers",
                                                   .range = Specifier(">=2.7.1,<=2.8.1")}};
                      }),
        machine_fault(Code::package_pin, "transformers",
                      "ImportError: tokenizers>=0.21,<0.22 is required for a normal functioning of this module",
                      [](auto& machine) {
                          machine.installed->insert({{"transformers", "4.50.0"}, {"tokenizers", "0.19"}});
                          machine.dependencies = {{.package = "tokenizers",
                                                   .required_by = "transformers",
                                                   .range = Specifier(">=0.21,<0.22"),
                                                   .is_required = true}};
                      }),
        machine_fault(
            Code::abi_numpy, "numpy", "ValueError: numpy.dtype size changed, may indicate binary incompatibility.",
            [](auto& machine) {
                machine.installed->insert({{"pandas", "1.5.3"}, {"numpy", "2.1.0"}});
                machine.dependencies = {
                    {.package = "numpy", .required_by = "pandas", .range = Specifier("<2"), .in_binary = true}};
            }),
        machine_fault(
            Code::package_overwritten, "torch",
            "OSError: libtorch_global_deps.so is missing; torch is not fully installed",
            [](auto& machine) { machine.damage = {{.package = "torch", .kind = Damage::Kind::missing, .count = 9}}; }),
        machine_fault(Code::package_shadowed, "vllm", "cannot import name 'LLM' from 'vllm' (unknown location)",
                      [](auto& machine) {
                          machine.shadows = {{.kind = Shadow::Kind::working_folder,
                                              .package = "vllm",
                                              .module = "vllm",
                                              .path = "/clones/vllm"}};
                      }),
        machine_fault(Code::te_attention_range, flash_attn,
                      "Supported flash-attn versions are >= 2.1.1, <= 2.8.1. Found flash-attn 2.8.3.",
                      [=](auto& machine) {
                          add_package(machine, flash_attn, "2.8.3");
                          machine.dependencies = {
                              {.package = flash_attn, .required_by = engine, .range = Specifier(">=2.1.1,<=2.8.1")}};
                      }),
        machine_fault(Code::te_incomplete, engine,
                      "RuntimeError: Found empty `transformer-engine` meta package installed.",
                      [](auto& machine) { add_engine(machine).core.reset(); }),
        machine_fault(Code::te_version_skew, engine,
                      "AssertionError: Could not find `transformer-engine` PyPI package.",
                      [](auto& machine) { add_engine(machine).from_pypi = false; }),
        machine_fault(Code::te_cuda_variant, engine,
                      "transformer_engine/common/__init__.py\nOSError: libcublas.so.13: cannot open shared object file",
                      [](auto& machine) { add_engine(machine).core->needs.cuda_major = 13; }),
        machine_fault(Code::system_open_files, flash_attn, "RuntimeError: received 0 items of ancdata",
                      [](auto& machine) {
                          machine.host->open_files = 1024;
                          machine.host->open_files_ceiling = 8192;
                      }),
        machine_fault(Code::system_shm, flash_attn,
                      "RuntimeError: unable to write to file </torch_18_1>: No space left on device (28)",
                      [](auto& machine) { machine.host->shared_memory = 64 << 20; }),
    };
}

std::vector<Fault> build_faults() {
    return {
        machine_fault(Code::build_no_toolkit, flash_attn, "OSError: CUDA_HOME environment variable is not set.",
                      [](auto& machine) { machine.nvcc = Fact<Toolkit>::absent(); }),
        machine_fault(Code::build_nvcc_mismatch, flash_attn,
                      "nvcc fatal   : Unsupported gpu architecture 'compute_120'",
                      [](auto& machine) {
                          machine = with_gpu(machine, {12, 0});
                          machine.nvcc->version = {12, 4};
                      }),
        machine_fault(Code::build_gcc, flash_attn,
                      "error: #error -- unsupported GNU version! gcc versions later than 14 are not supported!",
                      [](auto& machine) { machine.toolchain->compiler->version = {15, 1}; }),
        machine_fault(Code::build_missing_dev, flash_attn, "fatal error: Python.h: No such file or directory",
                      [](auto& machine) { machine.toolchain->has_python_headers = false; }),
        machine_fault(Code::build_oom, flash_attn, "virtual memory exhausted: Cannot allocate memory",
                      [](auto& machine) { machine.host->memory = 2'000'000'000; }),
        machine_fault(
            Code::build_cxx_standard, flash_attn,
            "csrc/flash_attn/flash_api.cpp: error: #error C++20 or later compatible compiler is required to use ATen.",
            [](auto& machine) { machine.torch = torch_of("2.14.1+cu126"); }),
        machine_fault(Code::build_ninja, "deepspeed",
                      "RuntimeError: Unable to JIT load the cpu_adam op due to ninja not being installed.",
                      [](auto& machine) {
                          add_deepspeed(machine);
                          machine.toolchain->ninja = "";
                      }),
        machine_fault(Code::ds_libaio, "deepspeed", "fatal error: libaio.h: No such file or directory",
                      [](auto& machine) { add_deepspeed(machine).has_libaio = false; }),
        machine_fault(Code::ds_stale_lock, "deepspeed",
                      "  File \"torch/utils/file_baton.py\", line 42, in wait\nKeyboardInterrupt",
                      [](auto& machine) { add_deepspeed(machine).stale_locks = {"/cache/cpu_adam/lock"}; }),
        machine_fault(Code::ds_prebuilt_mismatch, "deepspeed",
                      "RuntimeError: PyTorch version mismatch! DeepSpeed ops were compiled and installed",
                      [](auto& machine) {
                          add_deepspeed(machine).prebuilt_ops = {"cpu_adam"};
                          machine.deepspeed->built_for_torch = Series{2, 7};
                      }),
    };
}

std::vector<Fault> all_faults() {
    auto faults = loader_faults();
    append(faults, machine_faults());
    append(faults, build_faults());
    return faults;
}

Finding with_code(const Findings& findings, Code code) {
    const auto found = std::ranges::find(findings, code, &Finding::code);
    if (found == findings.end()) throw std::runtime_error("it has only: " + codes(findings));
    return *found;
}

}  // namespace

TEST_CASE("check and explain give one remedy for one fault") {
    const std::vector wheels{wheel("2.8.3", "cu12torch2.8"), wheel("2.8.1", "cu12torch2.8")};
    for (const auto& fault : all_faults()) {
        DYNAMIC_SECTION(to_string(fault.code)) {
            auto machine = healthy();
            fault.cause(machine);
            auto diagnosed = diagnose::check_environment(machine, {.named = {fault.package}}, known());
            append(diagnosed, diagnose::check_source_build(machine, flash_attn, Severity::note, known()));
            const auto seen = with_code(diagnosed, fault.code);
            const auto read = with_code(explained(fault.log, machine).findings, fault.code);
            if (fault.code == Code::build_cxx_standard) {
                // In `check` this is a note, beside the suggestion to compile.
                const auto suggested = plan::source_build_fix({.name = flash_attn}, machine, known());
                CHECK(commands(read, machine) == commands(suggested.steps, machine));
            } else {
                CHECK(commands(read, machine, wheels) == commands(seen, machine, wheels));
                CHECK(read.advice == seen.advice);
            }
        }
    }
}

TEST_CASE("that covers every code that a log and a machine can both show") {
    // These come only from a log, from an install, from a trial whose output `explain` reads, or from the search
    // for a wheel, whose remedy is the plain one of installing. Without a Python, no machine is known.
    std::set<Code> covered{Code::python_missing, Code::python_managed, Code::python_read_only, Code::win_dll_load,
                           Code::import_failed,  Code::kernel_failed,  Code::gpu_busy,         Code::wheel_not_found,
                           Code::net_download,   Code::cache_stale,    Code::build_isolation,  Code::build_cross_device,
                           Code::build_failed,   Code::ds_op_build};
    covered.insert(Code::transformers_attention);  // in `check`, a note with nothing to mend
    for (const auto& fault : all_faults()) covered.insert(fault.code);
    for (const auto& signature : explain::read_signatures(known().files)) {
        INFO(signature.id);
        CHECK((signature.role >= explain::Role::clue || covered.contains(signature.code())));
    }
}
