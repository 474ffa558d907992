#include "fa_doctor/binary/imports.hpp"

#include <elf.h>
#include <fmt/core.h>

#include "fa_doctor/binary/bytes.hpp"
#include "fa_doctor/pep/metadata.hpp"

namespace fa_doctor::binary {
namespace {

constexpr size_t most_versions = 4096;
constexpr size_t searched_for_tables = size_t{4} << 20;

bool looks_like_symbol(const Elf64_Sym& symbol) {
    const unsigned binding = ELF64_ST_BIND(symbol.st_info);
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    const bool named = symbol.st_name != 0 || type == STT_SECTION;
    return named && symbol.st_name < searched_for_tables && (binding <= STB_WEAK || binding == STB_GNU_UNIQUE) &&
           (type <= STT_TLS || type == STT_GNU_IFUNC) && (symbol.st_other & 0x7C) == 0 && symbol.st_value >> 40 == 0 &&
           (symbol.st_shndx != SHN_UNDEF || symbol.st_value == 0);
}

bool looks_like_name(std::string_view name) {
    const auto belongs = [](char c) { return text::is_word(c) || has(std::string_view(".$+-"), c); };
    // patchelf overwrites a table that it has moved with one repeated letter.
    const bool overwritten = name.size() > 8 && name.find_first_not_of(name[0]) == name.npos;
    return !name.empty() && !overwritten && std::all_of(name.begin(), name.end(), belongs);
}

std::vector<VersionNeed> find_version_needs(std::string_view strings, size_t from) {
    for (size_t at = from; at + sizeof(Elf64_Verneed) <= strings.size(); at += 4) {
        const auto need = value_at<Elf64_Verneed>(strings, at);
        if (need.vn_version != 1 || need.vn_aux != sizeof need || need.vn_cnt == 0 || need.vn_file >= at) continue;
        if (is_library_name(string_at(strings, need.vn_file))) return read_version_needs(strings.substr(at), strings);
    }
    return {};
}

std::optional<Imports> read_tables(std::string_view symbols, std::string_view strings) {
    Imports imports;
    size_t names_end = 0;
    for (size_t at = sizeof(Elf64_Sym); at < symbols.size(); at += sizeof(Elf64_Sym)) {
        const auto symbol = value_at<Elf64_Sym>(symbols, at);
        if (symbol.st_name == 0) continue;
        const auto name = string_at(strings, symbol.st_name);
        if (!looks_like_name(name)) return std::nullopt;
        names_end = std::max(names_end, symbol.st_name + name.size());
        if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL) {
            imports.symbols.push_back({name});
        }
    }
    // The library names lie among the symbol names or right after them; the next table starts with two zeros.
    for (const auto name : text::split(strings.substr(0, strings.find(std::string_view("\0\0", 2), names_end)), '\0')) {
        if (name.starts_with("lib") && is_library_name(name) && looks_like_name(name)) {
            imports.libraries.push_back(name);
        }
    }
    imports.versions = find_version_needs(strings, names_end / 4 * 4);
    return imports;
}

void keep_highest(std::optional<Version>& highest, std::string_view name, std::string_view prefix) {
    auto version = text::consume(name, prefix) ? Version::parse(name) : std::nullopt;
    if (version > highest) highest = std::move(version);
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

std::string elf_cpu(std::string_view bytes) {
    if (!is_elf(bytes)) throw Malformed("it is not an ELF file");
    const auto header = value_at<Elf64_Ehdr>(bytes, 0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
        return "a 32-bit or big-endian CPU";
    }
    if (header.e_machine == EM_X86_64) return "x86_64";
    return header.e_machine == EM_AARCH64 ? "aarch64" : fmt::format("ELF machine {}", header.e_machine);
}

std::vector<VersionNeed> read_version_needs(std::string_view records, std::string_view strings) {
    std::vector<VersionNeed> needs;
    for (uint64_t at = 0;;) {
        const auto need = value_at<Elf64_Verneed>(records, at);
        const auto library = string_at(strings, need.vn_file);
        for (uint64_t entry_at = at + need.vn_aux;;) {
            const auto entry = value_at<Elf64_Vernaux>(records, entry_at);
            needs.push_back(
                {library, string_at(strings, entry.vna_name), entry.vna_other, (entry.vna_flags & VER_FLG_WEAK) != 0});
            if (needs.size() > most_versions) {
                throw Malformed(fmt::format("it needs more than {} symbol versions", most_versions));
            }
            if (entry.vna_next == 0) break;
            entry_at += entry.vna_next;
        }
        if (need.vn_next == 0) return needs;
        at += need.vn_next;
    }
}

std::optional<Imports> elf_imports_from_start(std::string_view start) {
    const auto cpu = elf_cpu(start);
    start = start.substr(0, searched_for_tables);
    constexpr size_t entry = sizeof(Elf64_Sym);
    constexpr size_t fewest_symbols = 5;
    for (size_t at = sizeof(Elf64_Ehdr); at + entry <= start.size(); at += 8) {
        if (start.substr(at, entry).find_first_not_of('\0') != start.npos) {
            continue;  // the table opens with a null symbol
        }
        size_t end = at + entry;
        while (end + entry <= start.size() && looks_like_symbol(value_at<Elf64_Sym>(start, end))) end += entry;
        if (end - at < fewest_symbols * entry) continue;
        try {
            auto imports = end < start.size() && start[end] == '\0'
                               ? read_tables(start.substr(at, end - at), start.substr(end))
                               : std::nullopt;
            if (imports) imports->cpu = cpu;
            return imports;
        } catch (const Malformed&) {
            break;  // the names lie beyond what was read
        }
    }
    return std::nullopt;
}

BinaryNeeds summarize(const Imports& imports) {
    BinaryNeeds needs{.cpu = imports.cpu};
    for (const auto library : imports.libraries) {
        needs.libraries.emplace_back(library);
        needs.links_torch = needs.links_torch || is_torch_library(library);
        if (!needs.cuda_major) needs.cuda_major = cuda_major_of(library);
    }
    for (const auto& version : imports.versions) {
        keep_highest(needs.glibc, version.name, "GLIBC_");
        keep_highest(needs.glibcxx, version.name, "GLIBCXX_");
        keep_highest(needs.cxxabi, version.name, "CXXABI_");
    }
    bool uses_c_functions = false;
    bool uses_cxx = false;
    for (const auto& symbol : imports.symbols) {
        if (needs.cxx11_abi) break;
        if (!is_torch_symbol(symbol.name) && !is_torch_library(symbol.library)) continue;
        needs.links_torch = true;
        const bool is_stable = symbol.name.starts_with("aoti_torch_") || symbol.name.starts_with("torch_");
        (is_stable ? uses_c_functions : uses_cxx) = true;
        // Only strings that cross into torch count: code may use either ABI among itself.
        needs.cxx11_abi = symbol_cxx11_abi(symbol.name);
    }
    needs.stable_abi = uses_c_functions && !uses_cxx;
    return needs;
}

}  // namespace fa_doctor::binary
