#include "fa_doctor/binary/elf.hpp"

#include "fa_doctor/binary/library_search.hpp"
#include "input.hpp"

using namespace fa_doctor::binary;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    survive(data, size, [](std::string_view bytes) {
        const Elf elf(bytes);
        const auto imports = elf.imports();
        summarize(imports);
        for (const auto& symbol : imports.symbols) elf.defines(SymbolQuery(symbol.name, symbol.version));
        elf.defines(SymbolQuery("cudaMalloc", "V1"));
        elf.satisfies_version("V1");
        elf.first_bound(imports.symbols);
        elf.section(Section::gpu_code);
    });
    survive(data, size, [](std::string_view bytes) {
        if (const auto imports = imports_from_start(bytes)) summarize(*imports);
    });
    survive(data, size, [](std::string_view bytes) { cached_library_paths(bytes, "libc.so.6"); });
    return 0;
}
