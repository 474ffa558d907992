#pragma once

#include <string>
#include <vector>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/plan/advice.hpp"

// Machines and wheels made by hand, and short spellings of what is said of them.
namespace machines {

using namespace fa_doctor;

inline constexpr const char* flash_attn = "flash-attn";

const Catalog& known();
Torch torch_of(const char* version);

/// Python 3.12, an A100, a driver for CUDA 13, nvcc 12.8 and gcc 12. No package but torch is installed.
Environment healthy(const char* torch = "2.8.0+cu128");
Environment with_gpu(Environment machine, Series capability);

/// Installs a package with one library, which it needs.
Package& add_package(Environment& machine, const std::string& name, const char* version,
                     std::optional<LoadFailure> failure = {});

DeepSpeed& add_deepspeed(Environment& machine);
TransformerEngine& add_engine(Environment& machine);

/// An official wheel of flash-attn for Python 3.12, such as wheel("2.8.3", "cu12torch2.8").
Wheel wheel(const std::string& version, const std::string& build, const std::string& python = "cp312");
match::CandidateProvider supply(std::vector<Wheel> wheels);

Findings findings(const Environment& machine, const diagnose::Scope& scope = {});

/// "error torch.missing, note system.shm".
std::string codes(const Findings& findings);
Strings commands(const Steps& steps, const Environment& machine);

/// The commands that answer one finding, where these are all the wheels there are.
Strings commands(const Finding& finding, const Environment& machine, const std::vector<Wheel>& wheels = {});

}  // namespace machines
