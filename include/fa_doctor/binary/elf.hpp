#pragma once

#include "fa_doctor/binary/object_file.hpp"

namespace fa_doctor::binary {

/// A 64-bit ELF file.
class Elf final : public ObjectFile {
public:
    explicit Elf(std::string_view bytes);

    Imports imports() const override;
    bool defines(const SymbolQuery& query) const override;
    bool satisfies_version(std::string_view name) const override;
    const SymbolNeed* first_bound(const std::vector<SymbolNeed>& symbols) const override;
    std::optional<Extent> section(Section wanted) const override;

private:
    struct Segment {
        uint64_t address;
        Extent extent;
    };

    std::optional<Extent> section_named(std::string_view name) const;
    void read_dynamic(std::string_view entries);
    void read_version_definitions(std::string_view records);
    std::string_view bytes_from(uint64_t address) const;
    bool is_definition(uint32_t index, const SymbolQuery& query) const;
    bool defines_by_old_hash(const SymbolQuery& query) const;
    uint32_t end_of_undefined_symbols() const;

    std::string_view bytes_;
    std::vector<Segment> segments_;
    std::string_view strings_, symbols_, gnu_hash_, old_hash_, symbol_versions_, version_needs_;
    std::vector<std::string_view> relocation_tables_;
    std::vector<std::pair<uint16_t, std::string_view>> defined_versions_;
};

}  // namespace fa_doctor::binary
