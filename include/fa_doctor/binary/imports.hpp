#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fa_doctor/model/library.hpp"

// The views here point into the bytes of the file that they were read from.
namespace fa_doctor::binary {

struct VersionNeed {
    std::string_view library;
    std::string_view name;
    uint16_t index = 0;
    bool weak = false;
};

struct SymbolNeed {
    std::string_view name;
    std::string_view version;
    std::string_view library;  // in ELF, known only for a versioned symbol
    uint32_t index = 0;
};

/// What a shared object asks of the loader. Weak symbols are left out, since they may stay unresolved.
struct Imports {
    std::string cpu;
    std::vector<std::string_view> libraries;
    std::vector<VersionNeed> versions;
    std::vector<SymbolNeed> symbols;
    bool is_for_windows = false;
};

inline constexpr size_t most_imports = 500'000;

bool is_elf(std::string_view bytes);

/// "x86_64", "aarch64", or a description of any other kind of ELF file.
std::string elf_cpu(std::string_view bytes);

/// Reads a chain of Elf64_Verneed records.
std::vector<VersionNeed> read_version_needs(std::string_view records, std::string_view strings);

/// Finds the symbol table by its shape, where only the start of a file is at hand and `.dynamic`, at the end, is not.
/// Gives nothing where the tables are not laid out as GNU ld does it, as after patchelf.
std::optional<Imports> elf_imports_from_start(std::string_view start);

BinaryNeeds summarize(const Imports& imports);

}  // namespace fa_doctor::binary
