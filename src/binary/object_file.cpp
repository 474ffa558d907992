#include "fa_doctor/binary/object_file.hpp"

#include "fa_doctor/binary/elf.hpp"
#include "fa_doctor/binary/pe.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::binary {

bool is_object_file(std::string_view bytes) { return is_elf(bytes) || is_pe(bytes); }

std::unique_ptr<const ObjectFile> read_object_file(std::string_view bytes) {
    if (is_pe(bytes)) return std::make_unique<Pe>(bytes);
    return std::make_unique<Elf>(bytes);
}

std::string cpu_from_start(std::string_view start) { return is_pe(start) ? pe_cpu(start) : elf_cpu(start); }

std::optional<Imports> imports_from_start(std::string_view start) {
    if (!is_pe(start)) return elf_imports_from_start(start);
    try {
        return Pe(start, Pe::Part::start).imports();
    } catch (const Malformed&) {
        return std::nullopt;
    }
}

}  // namespace fa_doctor::binary
