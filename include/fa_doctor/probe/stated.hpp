#pragma once

#include <optional>
#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"

namespace fa_doctor::probe {

/// Facts from the command line, as typed; empty where not given.
struct StatedFacts {
    std::string python_version;
    std::string torch;
    std::string torch_cuda;
    std::string cxx11_abi;
    Strings gpus;
    std::string driver;
    std::string nvcc;
    std::string glibc;
    std::string platform;

    bool describes_machine() const { return !python_version.empty() && !torch.empty(); }
};

/// Stated beats derived beats probed. Throws a usage error that names a malformed value.
void apply_stated(const StatedFacts& facts, Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::probe
