#pragma once

#include "fa_doctor/catalog/build_profiles.hpp"
#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/catalog/nvidia.hpp"
#include "fa_doctor/catalog/packages.hpp"
#include "fa_doctor/catalog/publishers.hpp"
#include "fa_doctor/catalog/symbols.hpp"
#include "fa_doctor/catalog/torch.hpp"

namespace fa_doctor {

/// Everything that is known beforehand. One is made for each run and passed down, so a test can pass another.
struct Catalog {
    explicit Catalog(catalog::DataFiles data = catalog::built_in_files())
        : files(std::move(data)),
          torch(files),
          nvidia(files),
          packages(files),
          publishers(files),
          build_profiles(files),
          symbols(files) {}

    catalog::DataFiles files;  // for the large tables, which only the commands that need them read
    catalog::TorchTable torch;
    catalog::NvidiaTable nvidia;
    catalog::PackageTable packages;
    catalog::PublisherTable publishers;
    catalog::BuildProfileTable build_profiles;
    catalog::SymbolTable symbols;
};

}  // namespace fa_doctor
