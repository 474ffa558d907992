#pragma once

#include "fa_doctor/binary/object_file.hpp"

namespace fa_doctor::binary {

/// From this Visual C++ on, the compiler makes a std::mutex by itself, and an older runtime crashes as it locks one.
inline constexpr std::string_view runtime_for_new_mutexes = "14.40";

bool is_pe(std::string_view bytes);
std::string pe_cpu(std::string_view bytes);

/// A 64-bit DLL, .pyd or program of Windows. What it loads with a delay, or imports by number, is left out.
class Pe final : public ObjectFile {
public:
    enum class Part { whole, start };

    explicit Pe(std::string_view bytes, Part part = Part::whole);

    Imports imports() const override;
    bool defines(const SymbolQuery& query) const override;

    /// `name` is the least version, such as 14.40, that its resources must state.
    bool satisfies_version(std::string_view name) const override;
    const SymbolNeed* first_bound(const std::vector<SymbolNeed>& symbols) const override;
    std::optional<Extent> section(Section wanted) const override;

private:
    struct SectionHeader {
        std::string_view name;
        uint32_t address;
        Extent extent;
    };

    std::string_view bytes_from(uint32_t address) const;
    std::optional<Extent> section_named(std::string_view name) const;

    std::string_view bytes_;
    Series linker_;
    std::vector<SectionHeader> sections_;
    std::vector<uint32_t> lookup_tables_;  // one for each library
    uint32_t exports_ = 0;
};

}  // namespace fa_doctor::binary
