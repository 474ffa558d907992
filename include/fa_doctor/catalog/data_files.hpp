#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "fa_doctor/pep/version.hpp"

namespace fa_doctor::catalog {

/// One row of a tab-separated table. A cell that holds `-` reads as empty.
class Row {
public:
    Row(std::string_view header, std::string_view line) : header_(header), line_(line) {}
    std::string_view operator[](std::string_view column) const;

private:
    std::string_view header_;
    std::string_view line_;
};

/// The files of data/, by their paths below it. The texts must outlive everything that is read from them.
struct DataFiles {
    std::map<std::string_view, std::string_view> texts;

    std::string_view operator[](std::string_view path) const;

    /// Skips comments; the first other line names the columns.
    std::vector<Row> table(std::string_view path) const;
};

/// The ones that are compiled into the program.
DataFiles built_in_files();

/// A cell such as "12.6 12.8".
std::vector<Series> series_list(std::string_view list);

}  // namespace fa_doctor::catalog
