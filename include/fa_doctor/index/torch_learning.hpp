#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/net/settings.hpp"

// Learning of torch releases that came after this program.
namespace fa_doctor::index {

enum class Relearn {
    if_pypi_has_more,  // PyTorch's own index is asked only once the installer's shows a new release
    what_is_new,
    everything,
};

struct LearntTorch {
    std::vector<catalog::TorchRelease> releases;  // the known ones too, oldest first
    Strings failures;                             // of the indexes that could not be asked
};

/// From the installer's `indexes` and from PyTorch's own: the Pythons from the file names, PyPI's CUDA and triton from
/// the requirements, and torchvision and torchaudio from their pins.
LearntTorch learn_torch_releases(const net::Settings& settings, const Strings& indexes, Relearn relearn,
                                 const Catalog& catalog);

/// The header and rows of torch_releases.tsv.
std::string torch_table_text(const std::vector<catalog::TorchRelease>& releases);

void store_torch_table(const std::string& cache_folder, const std::vector<catalog::TorchRelease>& releases);

struct StoredTorchTable {
    std::string text;    // empty where nothing was learnt
    bool is_due = true;  // it is over a day old
};

StoredTorchTable load_torch_table(const std::string& cache_folder);

}  // namespace fa_doctor::index
