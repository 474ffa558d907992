#pragma once

#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/net/settings.hpp"

// The tables of data/ that scripts/update-index writes.
namespace fa_doctor::index {

/// The date of the newest built-in listing.
std::string built_in_date(const Catalog& catalog);

struct TableOrder {
    std::string name;          // a publisher's, or "torch"
    std::string listing_file;  // GitHub's saved JSON or tab-separated rows, in the place of the network
    std::string date;
};

std::string export_table(const TableOrder& order, const net::Settings& settings, const Strings& installer_indexes,
                         const Catalog& catalog);

}  // namespace fa_doctor::index
