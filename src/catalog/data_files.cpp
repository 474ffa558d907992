#include "fa_doctor/catalog/data_files.hpp"

#include <stdexcept>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::catalog {

std::string_view Row::operator[](std::string_view column) const {
    auto header = header_;
    auto line = line_;
    while (!header.empty() && !line.empty()) {
        const auto cell = text::take_field(line, '\t');
        if (text::take_field(header, '\t') == column) return cell == "-" ? "" : cell;
    }
    throw std::logic_error("no column '" + std::string(column) + "' in the row: " + std::string(line_));
}

std::vector<Series> series_list(std::string_view list) {
    std::vector<Series> parsed;
    for (const auto word : text::words(list)) parsed.push_back(Series::parse(word).value());
    return parsed;
}

std::string_view DataFiles::operator[](std::string_view path) const {
    const auto found = texts.find(path);
    if (found == texts.end()) throw std::logic_error("no data file " + std::string(path));
    return found->second;
}

std::vector<Row> DataFiles::table(std::string_view path) const {
    std::vector<Row> rows;
    std::string_view header;
    for (const auto line : text::split((*this)[path], '\n')) {
        if (line.empty() || line.starts_with('#')) continue;
        if (header.empty()) {
            header = line;
        } else {
            rows.emplace_back(header, line);
        }
    }
    return rows;
}

}  // namespace fa_doctor::catalog
