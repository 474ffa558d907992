#include "fa_doctor/catalog/symbols.hpp"

#include <fmt/core.h>

#include <cstring>

#include "fa_doctor/util/text.hpp"

// scripts/make_symbol_table.py writes the table and describes its format.
namespace fa_doctor::catalog {
namespace {

constexpr size_t entry_size = 6;
constexpr unsigned set_bits = 12;

uint64_t integer_at(std::string_view bytes, size_t offset, size_t size) {
    uint64_t value = 0;
    std::memcpy(&value, bytes.data() + offset, size);
    return value;
}

uint64_t short_hash(std::string_view name) {
    uint64_t value = 0xCBF29CE484222325;
    for (const char byte : name) value = (value ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    return (value ^ value >> 32) * 0x9E3779B97F4A7C15 >> 28;
}

/// "2.1" where the run takes in the whole series at this end, else "2.1.1".
std::string end_of_run(const std::vector<Version>& releases, size_t end, size_t beyond) {
    const bool splits_series = beyond < releases.size() && releases[beyond].series() == releases[end].series();
    return splits_series ? releases[end].str() : releases[end].series().str();
}

}  // namespace

SymbolTable::SymbolTable(const DataFiles& files) {
    auto bytes = files["torch_symbols.bin"];
    const auto take_block = [&](size_t unit) {
        const auto block = bytes.substr(4, integer_at(bytes, 0, 4) * unit);
        bytes.remove_prefix(4 + block.size());
        return block;
    };
    for (const auto word : text::words(text::after(take_block(1), "fa-doctor-symbols 1"))) releases_.emplace_back(word);
    sets_ = take_block(8);
    entries_ = bytes;
}

uint64_t SymbolTable::exporter_bits(std::string_view symbol) const {
    const uint64_t wanted = short_hash(symbol);
    size_t low = 0;
    size_t high = entries_.size() / entry_size;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const uint64_t entry = integer_at(entries_, middle * entry_size, entry_size);
        if (entry >> set_bits == wanted) return integer_at(sets_, entry % (1U << set_bits) * 8, 8);
        if (entry >> set_bits < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return 0;
}

std::vector<Version> SymbolTable::releases_exporting(std::string_view symbol) const {
    std::vector<Version> exporters;
    uint64_t bits = exporter_bits(symbol);
    for (const auto& release : releases_) {
        if ((bits & 1) != 0) exporters.push_back(release);
        bits >>= 1;
    }
    return exporters;
}

std::optional<std::vector<Series>> SymbolTable::series_exporting_all(
    const std::vector<std::string_view>& symbols) const {
    std::optional<uint64_t> common;
    for (const auto symbol : symbols) {
        if (const uint64_t bits = exporter_bits(symbol); bits != 0) common = common.value_or(bits) & bits;
    }
    if (!common) return std::nullopt;
    std::vector<Series> found;
    for (size_t index = 0; index < releases_.size(); ++index) {
        if ((*common >> index & 1) != 0) add_once(found, releases_[index].series());
    }
    return found;
}

std::string SymbolTable::describe_exporters(std::string_view symbol) const {
    const auto& releases = releases_;
    const uint64_t bits = exporter_bits(symbol);
    const auto exports = [&](size_t index) { return index < releases.size() && (bits >> index & 1) != 0; };
    Strings runs;
    bool single = true;
    for (size_t first = 0; first < releases.size(); ++first) {
        if (!exports(first)) continue;
        size_t last = first;
        while (exports(last + 1)) ++last;
        const auto from = end_of_run(releases, first, first - 1);
        const auto to = end_of_run(releases, last, last + 1);
        single = runs.empty() && from == to;
        runs.push_back(from == to ? from : fmt::format("{} to {}", from, to));
        first = last;
    }
    if (runs.empty()) return "";
    if (single) return fmt::format("only torch {} exports this; the extension was built for it", runs.front());
    return fmt::format("torch {} export this; the extension was built for one of those", text::join(runs, " and "));
}

}  // namespace fa_doctor::catalog
