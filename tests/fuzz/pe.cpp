#include "fa_doctor/binary/pe.hpp"

#include "input.hpp"

using namespace fa_doctor::binary;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    for (const auto part : {Pe::Part::whole, Pe::Part::start}) {
        survive(data, size, [&](std::string_view bytes) {
            const Pe pe(bytes, part);
            const auto imports = pe.imports();
            summarize(imports);
            for (const auto& symbol : imports.symbols) fa_doctor::demangle(std::string(symbol.name));
            pe.defines(SymbolQuery("PyInit__C"));
            pe.satisfies_version("14.40");
            pe.section(Section::gpu_code);
        });
    }
    return 0;
}
