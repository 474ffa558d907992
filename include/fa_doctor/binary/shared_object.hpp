#pragma once

#include <memory>
#include <optional>

#include "fa_doctor/binary/object_file.hpp"
#include "fa_doctor/sys/file.hpp"

namespace fa_doctor::binary {

/// A library or a program on disk, mapped and never run.
class SharedObject {
public:
    explicit SharedObject(const sys::File& file) : mapping_(file), object_(read_object_file(mapping_.bytes())) {}

    const ObjectFile& object() const { return *object_; }
    std::string_view bytes() const { return mapping_.bytes(); }

    /// Its read-only data; empty where it has none.
    std::string_view constants() const;

    /// Its needs, GPU code included. That is read through `file`: mapping scattered headers would cost far more memory.
    BinaryNeeds needs(const sys::File& file) const;

private:
    sys::MappedFile mapping_;
    std::unique_ptr<const ObjectFile> object_;
};

using SharedObjectPointer = std::shared_ptr<const SharedObject>;

}  // namespace fa_doctor::binary
