#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/catalog/data_files.hpp"
#include "fa_doctor/pep/version.hpp"

namespace fa_doctor::catalog {

/// Which torch releases export which symbols. It is built from PyPI's Linux x86_64 wheels, so the names have the old
/// C++ ABI up to torch 2.6 and the new one from 2.7.
class SymbolTable {
public:
    explicit SymbolTable(const DataFiles& files);

    /// Oldest first.
    const std::vector<Version>& releases() const { return releases_; }

    /// Those of them that export a mangled name.
    std::vector<Version> releases_exporting(std::string_view symbol) const;

    /// The releases that export all of those names that any release does. Nothing where none is known.
    std::optional<std::vector<Series>> series_exporting_all(const std::vector<std::string_view>& symbols) const;

    /// "torch 2.0 to 2.1 export this; the extension was built for one of those". Empty if no release does.
    std::string describe_exporters(std::string_view symbol) const;

private:
    /// Bit N stands for release N.
    uint64_t exporter_bits(std::string_view symbol) const;

    std::vector<Version> releases_;
    std::string_view sets_;
    std::string_view entries_;
};

}  // namespace fa_doctor::catalog
