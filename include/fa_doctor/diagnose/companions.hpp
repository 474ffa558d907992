#pragma once

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/finding.hpp"

namespace fa_doctor::diagnose {

/// What an installed package needs of other packages, although only its code says so.
Findings check_companions(const std::string& package, const Environment& environment, const Catalog& catalog);

/// That an installed package's code refuses torch's CUDA, as torchaudio's and torchvision's do.
std::optional<Finding> check_cuda_of_torch(const std::string& package, const Environment& environment,
                                           const Catalog& catalog);

/// That an installed package's metadata asks for another torch.
std::optional<Finding> check_torch_pin(const std::string& package, const Environment& environment);

}  // namespace fa_doctor::diagnose
