#include "fa_doctor/binary/elf.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <map>

#include "fa_doctor/binary/bytes.hpp"

namespace fa_doctor::binary {
namespace {

constexpr size_t most_records = 4096;  // of dynamic entries, and of version definitions
constexpr uint32_t longest_hash_chain = 100'000;
constexpr uint16_t hidden_version = 0x8000;

struct GnuHashHeader {
    uint32_t buckets;
    uint32_t first_hashed;
    uint32_t bloom_words;
    uint32_t bloom_shift;
};

template <class Visit>
void for_each_relocated(const std::vector<std::string_view>& tables, Visit visit) {
    for (const auto table : tables) {
        for (size_t at = 0; at + sizeof(Elf64_Rela) <= table.size(); at += sizeof(Elf64_Rela)) {
            visit(static_cast<uint32_t>(ELF64_R_SYM(value_at<Elf64_Rela>(table, at).r_info)));
        }
    }
}

}  // namespace

SymbolQuery::SymbolQuery(std::string_view name, std::string_view version) : name(name), version(version) {
    for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
}

Elf::Elf(std::string_view bytes) : bytes_(bytes) {
    cpu_ = elf_cpu(bytes);
    const auto header = value_at<Elf64_Ehdr>(bytes, 0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) return;
    if (header.e_phentsize != sizeof(Elf64_Phdr)) throw Malformed("it has no program headers");
    const auto headers = slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    std::string_view dynamic;
    for (size_t at = 0; at < headers.size(); at += sizeof(Elf64_Phdr)) {
        const auto program = value_at<Elf64_Phdr>(headers, at);
        if (program.p_filesz == 0 || (program.p_type != PT_LOAD && program.p_type != PT_DYNAMIC)) continue;
        const auto contents = slice(bytes, program.p_offset, program.p_filesz);
        if (program.p_type == PT_LOAD) segments_.push_back({program.p_vaddr, {program.p_offset, program.p_filesz}});
        if (program.p_type == PT_DYNAMIC) dynamic = contents;
    }
    if (dynamic.empty()) throw Malformed("it has no dynamic section");
    read_dynamic(dynamic);
}

std::string_view Elf::bytes_from(uint64_t address) const {
    for (const auto& [start, extent] : segments_) {
        if (address >= start && address - start < extent.size) {
            return bytes_.substr(extent.offset, extent.size).substr(address - start);
        }
    }
    throw Malformed("a table lies outside its segments");
}

void Elf::read_dynamic(std::string_view entries) {
    std::map<int64_t, uint64_t> values;
    std::vector<uint64_t> needed;
    for (size_t index = 0; index < std::min(most_records, entries.size() / sizeof(Elf64_Dyn)); ++index) {
        const auto entry = value_at<Elf64_Dyn>(entries, index * sizeof(Elf64_Dyn));
        if (entry.d_tag == DT_NULL) break;
        if (entry.d_tag == DT_NEEDED) needed.push_back(entry.d_un.d_val);
        values[entry.d_tag] = entry.d_un.d_val;
    }
    const auto table = [&](int64_t tag) { return values.contains(tag) ? bytes_from(values[tag]) : std::string_view(); };
    const auto name = [&](int64_t tag) {
        return values.contains(tag) ? string_at(strings_, values[tag]) : std::string_view();
    };
    strings_ = table(DT_STRTAB);
    symbols_ = table(DT_SYMTAB);
    gnu_hash_ = table(DT_GNU_HASH);
    old_hash_ = table(DT_HASH);
    symbol_versions_ = table(DT_VERSYM);
    version_needs_ = table(DT_VERNEED);
    for (const auto offset : needed) libraries_.push_back(string_at(strings_, offset));
    soname_ = name(DT_SONAME);
    rpath_ = name(DT_RPATH);
    if (values.contains(DT_RUNPATH)) runpath_ = name(DT_RUNPATH);
    if (values[DT_RELASZ] != 0) relocation_tables_.push_back(slice(table(DT_RELA), 0, values[DT_RELASZ]));
    if (values[DT_PLTRELSZ] != 0) relocation_tables_.push_back(slice(table(DT_JMPREL), 0, values[DT_PLTRELSZ]));
    if (values.contains(DT_VERDEF)) read_version_definitions(table(DT_VERDEF));
}

void Elf::read_version_definitions(std::string_view records) {
    for (uint64_t at = 0; defined_versions_.size() < most_records;) {
        const auto definition = value_at<Elf64_Verdef>(records, at);
        const auto name = string_at(strings_, value_at<Elf64_Verdaux>(records, at + definition.vd_aux).vda_name);
        defined_versions_.emplace_back(definition.vd_ndx, name);
        if (definition.vd_next == 0) return;
        at += definition.vd_next;
    }
}

uint32_t Elf::end_of_undefined_symbols() const {
    // Undefined symbols come before the hashed ones, except in a file that exports nothing.
    if (const uint32_t first_hashed = gnu_hash_.empty() ? 0 : value_at<GnuHashHeader>(gnu_hash_, 0).first_hashed;
        first_hashed > 1) {
        return first_hashed;
    }
    if (!old_hash_.empty()) return value_at<uint32_t>(old_hash_, 4);
    uint32_t end = 0;
    for_each_relocated(relocation_tables_, [&](uint32_t index) { end = std::max(end, index + 1); });
    return end;
}

Imports Elf::imports() const {
    Imports imports{cpu_, libraries_};
    if (!version_needs_.empty()) imports.versions = read_version_needs(version_needs_, strings_);
    const uint32_t end = end_of_undefined_symbols();
    imports.symbols.reserve(std::min<size_t>(end, most_imports));
    for (uint32_t index = 1; index < end; ++index) {
        const auto symbol = value_at<Elf64_Sym>(symbols_, uint64_t{index} * sizeof(Elf64_Sym));
        if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL) continue;
        if (imports.symbols.size() == most_imports) {
            throw Malformed(fmt::format("it imports more than {} symbols", most_imports));
        }
        auto& need =
            imports.symbols.emplace_back(SymbolNeed{.name = string_at(strings_, symbol.st_name), .index = index});
        const int version =
            symbol_versions_.empty() ? 0 : value_at<uint16_t>(symbol_versions_, uint64_t{index} * 2) & ~hidden_version;
        if (version <= VER_NDX_GLOBAL) continue;
        for (const auto& each : imports.versions) {
            if ((each.index & ~hidden_version) != version) continue;
            need.version = each.name;
            need.library = each.library;
            break;
        }
    }
    return imports;
}

bool Elf::is_definition(uint32_t index, const SymbolQuery& query) const {
    const auto symbol = value_at<Elf64_Sym>(symbols_, uint64_t{index} * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return false;
    if (string_at(strings_, symbol.st_name) != query.name) return false;
    if (symbol_versions_.empty()) return true;
    const auto entry = value_at<uint16_t>(symbol_versions_, uint64_t{index} * 2);
    const auto version = static_cast<uint16_t>(entry & ~hidden_version);
    const bool hidden = entry != version;
    if (query.version.empty()) return !hidden || version <= 2;  // 2 is the file's oldest version
    return version <= VER_NDX_GLOBAL ? !hidden : has(defined_versions_, std::pair(version, query.version));
}

bool Elf::defines(const SymbolQuery& query) const {
    if (gnu_hash_.empty()) return defines_by_old_hash(query);
    const auto header = value_at<GnuHashHeader>(gnu_hash_, 0);
    if (header.buckets == 0 || header.bloom_words == 0) return false;
    const auto bloom =
        value_at<uint64_t>(gnu_hash_, sizeof header + uint64_t{query.hash / 64 & (header.bloom_words - 1)} * 8);
    if ((bloom >> query.hash % 64 & bloom >> (query.hash >> header.bloom_shift % 32) % 64 & 1) == 0) return false;
    const uint64_t buckets_at = sizeof header + uint64_t{header.bloom_words} * 8;
    const uint64_t chains_at = buckets_at + uint64_t{header.buckets} * 4;
    const auto first = value_at<uint32_t>(gnu_hash_, buckets_at + uint64_t{query.hash % header.buckets} * 4);
    if (first == 0 || first < header.first_hashed) return false;
    for (uint32_t index = first; index - first < longest_hash_chain; ++index) {
        const auto chained = value_at<uint32_t>(gnu_hash_, chains_at + uint64_t{index - header.first_hashed} * 4);
        if ((chained | 1) == (query.hash | 1) && is_definition(index, query)) return true;
        if ((chained & 1) != 0) return false;
    }
    throw Malformed("a hash chain in it has no end");
}

bool Elf::defines_by_old_hash(const SymbolQuery& query) const {
    const uint64_t buckets = old_hash_.empty() ? 0 : value_at<uint32_t>(old_hash_, 0);
    if (buckets == 0) return false;
    uint32_t hash = 0;
    for (const char c : query.name) {
        hash = (hash << 4) + static_cast<unsigned char>(c);
        hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }
    auto index = value_at<uint32_t>(old_hash_, (2 + hash % buckets) * 4);
    for (uint32_t steps = 0; index != 0; index = value_at<uint32_t>(old_hash_, (2 + buckets + index) * 4)) {
        if (is_definition(index, query)) return true;
        if (++steps == longest_hash_chain) throw Malformed("a hash chain in it has no end");
    }
    return false;
}

bool Elf::satisfies_version(std::string_view name) const {
    const auto is_it = [&](const auto& version) { return version.second == name; };
    return defined_versions_.empty() || std::any_of(defined_versions_.begin(), defined_versions_.end(), is_it);
}

const SymbolNeed* Elf::first_bound(const std::vector<SymbolNeed>& symbols) const {
    std::map<uint32_t, const SymbolNeed*> by_index;
    for (const auto& symbol : symbols) by_index[symbol.index] = &symbol;
    const SymbolNeed* first = nullptr;
    for_each_relocated(relocation_tables_, [&](uint32_t index) {
        if (first == nullptr && by_index.contains(index)) first = by_index[index];
    });
    return first;
}

std::optional<Extent> Elf::section(Section wanted) const {
    if (wanted == Section::constants) return section_named(".rodata");
    const auto linked = section_named(".nv_fatbin");
    return linked ? linked : section_named("__nv_relfatbin");
}

std::optional<Extent> Elf::section_named(std::string_view name) const {
    const auto header = value_at<Elf64_Ehdr>(bytes_, 0);
    if (segments_.empty() || header.e_shnum == 0) return std::nullopt;
    const auto headers = slice(bytes_, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    const auto names_header = value_at<Elf64_Shdr>(headers, header.e_shstrndx * sizeof(Elf64_Shdr));
    const auto names = slice(bytes_, names_header.sh_offset, names_header.sh_size);
    for (size_t at = 0; at < headers.size(); at += sizeof(Elf64_Shdr)) {
        const auto each = value_at<Elf64_Shdr>(headers, at);
        if (each.sh_type == SHT_NOBITS || string_at(names, each.sh_name) != name) continue;
        return Extent{each.sh_offset, slice(bytes_, each.sh_offset, each.sh_size).size()};
    }
    return std::nullopt;
}

}  // namespace fa_doctor::binary
