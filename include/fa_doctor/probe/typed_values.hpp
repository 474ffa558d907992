#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"

// Values as people type them, or copy them from wheel names and from the output of other programs.
namespace fa_doctor::probe {

/// "3.11", "Python 3.11.7", "python3.11", "cp311" or "cp313-cp313t".
std::optional<Python> typed_python(std::string_view given);

/// "2.6.0+cu124", "torch2.6" or "torch==2.6.0".
std::optional<Version> typed_torch(std::string_view given);

/// "12.4", "cu124", "CUDA Version: 12.4" or "release 12.4, V12.4.131". "cu12" does not say enough.
std::optional<Series> typed_cuda(std::string_view given);

/// "550.54" or "Driver Version: 550.54.14".
std::optional<Version> typed_driver(std::string_view given);

/// "2.28", "glibc-2.28", "ldd (GNU libc) 2.28" or "manylinux_2_28".
std::optional<Series> typed_glibc(std::string_view given);
std::optional<bool> typed_cxx11_abi(std::string_view given);
std::optional<std::string> typed_platform(std::string_view given);

/// Every card in one value, such as "RTX 4090", "T4 A100", "8xA100" or "8.0;8.6+PTX". Throws a usage error that names
/// the part that is not understood.
std::vector<Gpu> typed_gpus(std::string_view given, const Catalog& catalog);

}  // namespace fa_doctor::probe
