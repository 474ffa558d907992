#include "fa_doctor/binary/shared_object.hpp"

#include "fa_doctor/binary/fatbin.hpp"

namespace fa_doctor::binary {

std::string_view SharedObject::constants() const {
    const auto section = object_->section(Section::constants).value_or(Extent());
    return slice(bytes(), section.offset, section.size);
}

BinaryNeeds SharedObject::needs(const sys::File& file) const {
    auto needs = summarize(object_->imports());
    if (const auto section = object_->section(Section::gpu_code)) {
        FileSource source(file);
        if (auto codes = read_gpu_code(source, *section); !codes.empty()) needs.gpu_code = std::move(codes);
    }
    return needs;
}

}  // namespace fa_doctor::binary
