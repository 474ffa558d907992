#pragma once

#include <cstdint>
#include <string_view>

#include "fa_doctor/util/error.hpp"

/// Calls a reader, which may refuse its input in one way only.
template <class Read>
void survive(const uint8_t* data, size_t size, Read read) {
    try {
        read(std::string_view(reinterpret_cast<const char*>(data), size));
    } catch (const fa_doctor::Malformed&) {
        return;
    }
}
