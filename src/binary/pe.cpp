#include "fa_doctor/binary/pe.hpp"

#include <fmt/core.h>

#include "fa_doctor/binary/bytes.hpp"

// Offsets and names are those of Microsoft's "PE Format".
namespace fa_doctor::binary {
namespace {

constexpr size_t most_dlls = 4096;
constexpr size_t most_sections = 96;
constexpr uint16_t pe32_plus = 0x20B;

struct FileHeader {
    uint32_t signature;
    uint16_t machine;
    uint16_t section_count;
    uint32_t unused[3];
    uint16_t optional_header_size;
    uint16_t characteristics;
};

struct ImportDescriptor {
    uint32_t lookup_table;
    uint32_t unused[2];
    uint32_t name;
    uint32_t address_table;
};

uint64_t file_header_offset(std::string_view bytes) {
    const uint64_t offset = value_at<uint32_t>(bytes, 0x3C);
    if (slice(bytes, offset, 4) != std::string_view("PE\0\0", 4)) throw Malformed("it is not a PE file");
    return offset;
}

}  // namespace

bool is_pe(std::string_view bytes) { return bytes.starts_with("MZ"); }

std::string pe_cpu(std::string_view bytes) {
    const auto machine = value_at<FileHeader>(bytes, file_header_offset(bytes)).machine;
    return machine == 0x8664 ? "amd64" : machine == 0xAA64 ? "arm64" : "a 32-bit CPU";
}

Pe::Pe(std::string_view bytes, Part part) : bytes_(bytes) {
    is_for_windows_ = true;
    cpu_ = pe_cpu(bytes);
    const uint64_t at = file_header_offset(bytes);
    const auto header = value_at<FileHeader>(bytes, at);
    const auto optional = slice(bytes, at + sizeof header, header.optional_header_size);
    if (value_at<uint16_t>(optional, 0) != pe32_plus) return;
    if (header.section_count > most_sections) throw Malformed("it has more sections than Windows loads");
    linker_ = {.major = value_at<uint8_t>(optional, 2), .minor = value_at<uint8_t>(optional, 3)};
    for (uint64_t index = 0; index < header.section_count; ++index) {
        const auto row = slice(bytes, at + sizeof header + optional.size() + index * 40, 40);
        // The size in the file is rounded up, and the one in memory may take in zeros that are not stored.
        const Extent extent{.offset = value_at<uint32_t>(row, 20),
                            .size = std::min(value_at<uint32_t>(row, 8), value_at<uint32_t>(row, 16))};
        if (part == Part::whole) slice(bytes, extent.offset, extent.size);
        sections_.push_back({.name = text::before(row.substr(0, 8), std::string_view("\0", 1)),
                             .address = value_at<uint32_t>(row, 12),
                             .extent = extent});
    }
    const auto directory = [&](uint64_t index) {
        return index < value_at<uint32_t>(optional, 108) ? value_at<uint32_t>(optional, 112 + index * 8) : 0;
    };
    exports_ = directory(0);
    while (directory(1) != 0) {
        const auto entry =
            value_at<ImportDescriptor>(bytes_from(directory(1)), libraries_.size() * sizeof(ImportDescriptor));
        if (entry.name == 0) break;
        if (libraries_.size() == most_dlls) throw Malformed(fmt::format("it needs more than {} DLLs", most_dlls));
        libraries_.push_back(string_at(bytes_from(entry.name), 0));
        lookup_tables_.push_back(entry.lookup_table != 0 ? entry.lookup_table : entry.address_table);
    }
}

std::string_view Pe::bytes_from(uint32_t address) const {
    for (const auto& [name, start, extent] : sections_) {
        if (address < start || address - start >= extent.size) continue;
        const uint64_t skipped = address - start;
        return bytes_.substr(std::min<uint64_t>(extent.offset + skipped, bytes_.size()), extent.size - skipped);
    }
    throw Malformed("a table lies outside its sections");
}

Imports Pe::imports() const {
    Imports imports{.cpu = cpu_, .libraries = libraries_, .is_for_windows = true};
    size_t entries = 0;
    for (size_t index = 0; index < libraries_.size(); ++index) {
        const auto table = bytes_from(lookup_tables_[index]);
        for (uint64_t at = 0; const auto entry = value_at<uint64_t>(table, at); at += sizeof(uint64_t)) {
            if (++entries > most_imports) throw Malformed(fmt::format("it imports more than {} symbols", most_imports));
            if (entry >> 63 != 0) continue;
            imports.symbols.push_back(
                {.name = string_at(bytes_from(static_cast<uint32_t>(entry)), 2), .library = libraries_[index]});
        }
    }
    const auto lock = std::ranges::find(imports.symbols, "_Mtx_lock", &SymbolNeed::name);
    if (linker_ >= Series::parse(runtime_for_new_mutexes) && lock != imports.symbols.end() &&
        std::ranges::count(imports.symbols, "_Mtx_init_in_situ", &SymbolNeed::name) == 0)
        imports.versions.push_back({.library = lock->library, .name = runtime_for_new_mutexes});
    return imports;
}

// The names are sorted, and Windows too looks one up by halving.
bool Pe::defines(const SymbolQuery& query) const {
    const auto directory = exports_ == 0 ? std::string_view() : bytes_from(exports_);
    uint64_t end = exports_ == 0 ? 0 : value_at<uint32_t>(directory, 24);
    const auto names = end == 0 ? std::string_view() : bytes_from(value_at<uint32_t>(directory, 32));
    for (uint64_t first = 0; first < end;) {
        const uint64_t middle = (first + end) / 2;
        const auto name = string_at(bytes_from(value_at<uint32_t>(names, middle * 4)), 0);
        if (name == query.name) return true;
        name < query.name ? first = middle + 1 : end = middle;
    }
    return false;
}

bool Pe::satisfies_version(std::string_view name) const {
    const auto extent = section_named(".rsrc").value_or(Extent());
    // VS_FIXEDFILEINFO: its signature, its own version, and then the file's.
    const auto fields = text::after(slice(bytes_, extent.offset, extent.size), "\xBD\x04\xEF\xFE");
    return fields.empty() || Series{.major = value_at<uint16_t>(fields, 6), .minor = value_at<uint16_t>(fields, 4)} >=
                                 Series::parse(name);
}

const SymbolNeed* Pe::first_bound(const std::vector<SymbolNeed>& symbols) const {
    return symbols.empty() ? nullptr : &symbols.front();
}

std::optional<Extent> Pe::section_named(std::string_view name) const {
    const auto found = std::ranges::find(sections_, name, &SectionHeader::name);
    return found == sections_.end() ? std::nullopt : std::optional(found->extent);
}

std::optional<Extent> Pe::section(Section wanted) const {
    return section_named(wanted == Section::constants ? ".rdata" : ".nv_fatb");
}

}  // namespace fa_doctor::binary
