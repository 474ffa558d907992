#pragma once

#include <optional>
#include <string_view>

#include "fa_doctor/util/text.hpp"

// Every finding code, most basic first: findings of one severity are reported in this order. The columns are the
// enumerator, the name that users see, whether as an error it stops an install, and whether another wheel avoids it.
#define FA_DOCTOR_CODES(CODE)                                                   \
    CODE(install_unfinished, "install.unfinished", never, false)                \
    CODE(python_missing, "python.missing", always, false)                       \
    CODE(python_managed, "python.managed", always, false)                       \
    CODE(python_read_only, "python.read-only", always, false)                   \
    CODE(probe_failed, "probe.failed", always, false)                           \
    CODE(probe_skipped, "probe.skipped", always, false)                         \
    CODE(torch_missing, "torch.missing", always, false)                         \
    CODE(torch_no_cuda, "torch.no-cuda", always, false)                         \
    CODE(torch_newer_than_index, "torch.newer-than-index", always, false)       \
    CODE(driver_mismatch, "driver.mismatch", never, false)                      \
    CODE(driver_too_old, "driver.too-old", never, false)                        \
    CODE(driver_unusable, "driver.unusable", never, false)                      \
    CODE(gpu_none, "gpu.none", unless_forced, false)                            \
    CODE(gpu_unsupported, "gpu.unsupported", unless_forced, false)              \
    CODE(gpu_no_kernel, "gpu.no-kernel", unless_forced, true)                   \
    CODE(gpu_busy, "gpu.busy", unless_forced, false)                            \
    CODE(package_shadowed, "package.shadowed", always, false)                   \
    CODE(package_overwritten, "package.overwritten", always, false)             \
    CODE(lib_shadowed, "lib.shadowed", always, false)                           \
    CODE(wheel_malformed, "wheel.malformed", always, true)                      \
    CODE(wheel_platform, "wheel.platform", always, true)                        \
    CODE(abi_glibc, "abi.glibc", always, true)                                  \
    CODE(abi_libstdcxx, "abi.libstdcxx", always, true)                          \
    CODE(abi_cuda_major, "abi.cuda-major", always, true)                        \
    CODE(abi_cxx11, "abi.cxx11", always, true)                                  \
    CODE(abi_torch_version, "abi.torch-version", always, true)                  \
    CODE(abi_torch_prerelease, "abi.torch-prerelease", always, true)            \
    CODE(abi_numpy, "abi.numpy", always, false)                                 \
    CODE(lib_missing, "lib.missing", always, false)                             \
    CODE(win_dll_load, "win.dll-load", always, false)                           \
    CODE(win_long_path, "win.long-path", never, false)                          \
    CODE(import_failed, "import.failed", always, false)                         \
    CODE(command_failed, "command.failed", never, false)                        \
    CODE(kernel_failed, "kernel.failed", always, false)                         \
    CODE(kernel_not_run, "kernel.not-run", always, false)                       \
    CODE(package_not_installed, "package.not-installed", always, true)          \
    CODE(package_pin, "package.pin", always, false)                             \
    CODE(package_conflict, "package.conflict", always, false)                   \
    CODE(package_conda_owned, "package.conda-owned", always, false)             \
    CODE(project_dated, "project.dated", never, false)                          \
    CODE(wheel_not_found, "wheel.not-found", always, true)                      \
    CODE(wheel_mislabelled, "wheel.mislabelled", always, true)                  \
    CODE(wheel_doubtful, "wheel.doubtful", always, true)                        \
    CODE(wheel_unsafe, "wheel.unsafe", always, true)                            \
    CODE(wheel_no_hash, "wheel.no-hash", always, true)                          \
    CODE(nodes_differ, "nodes.differ", always, false)                           \
    CODE(net_download, "net.download", always, true)                            \
    CODE(index_stale, "index.stale", always, false)                             \
    CODE(cache_stale, "cache.stale", always, true)                              \
    CODE(uv_lock, "uv.lock", always, false)                                     \
    CODE(history_changed, "history.changed", always, false)                     \
    CODE(history_failed_then, "history.failed-then", always, false)             \
    CODE(history_not_recorded, "history.not-recorded", always, false)           \
    CODE(build_isolation, "build.isolation", always, true)                      \
    CODE(build_no_toolkit, "build.no-toolkit", always, true)                    \
    CODE(build_nvcc_mismatch, "build.nvcc-mismatch", always, true)              \
    CODE(build_gcc, "build.gcc", always, true)                                  \
    CODE(build_cxx_standard, "build.cxx-standard", always, true)                \
    CODE(build_ninja, "build.ninja", always, true)                              \
    CODE(build_missing_dev, "build.missing-dev", always, true)                  \
    CODE(build_oom, "build.oom", always, true)                                  \
    CODE(build_cross_device, "build.cross-device", always, true)                \
    CODE(build_failed, "build.failed", always, true)                            \
    CODE(ds_op_build, "ds.op-build", always, false)                             \
    CODE(ds_prebuilt_mismatch, "ds.prebuilt-mismatch", always, false)           \
    CODE(ds_stale_lock, "ds.stale-lock", always, false)                         \
    CODE(ds_libaio, "ds.libaio", always, false)                                 \
    CODE(te_cuda_variant, "te.cuda-variant", always, false)                     \
    CODE(te_incomplete, "te.incomplete", always, false)                         \
    CODE(te_version_skew, "te.version-skew", always, false)                     \
    CODE(te_attention_range, "te.flash-attn-range", always, false)              \
    CODE(transformers_attention, "transformers.flash-attention", always, false) \
    CODE(system_open_files, "system.open-files", always, false)                 \
    CODE(system_shm, "system.shm", always, false)

namespace fa_doctor {

enum class Code {
#define FA_DOCTOR_ENUMERATOR(enumerator, ...) enumerator,
    FA_DOCTOR_CODES(FA_DOCTOR_ENUMERATOR)
#undef FA_DOCTOR_ENUMERATOR
};

enum class StopsInstall { never, unless_forced, always };

const char* to_string(Code code);
std::optional<Code> parse_code(std::string_view name);
Strings code_names();
StopsInstall stops_install(Code code);
bool another_wheel_avoids(Code code);

}  // namespace fa_doctor
