#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/model/library.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/pep/metadata.hpp"

namespace fa_doctor {

/// What looking into a wheel or a library showed.
struct Inspection {
    enum class Kind { name, wheel, library };

    std::string target;  // as the user gave it
    std::string label;   // its file name
    Kind kind = Kind::name;
    std::string package;
    std::optional<WheelName> name;
    std::optional<Metadata> metadata;
    std::vector<LibraryReport> libraries;
    bool loader_modelled = false;  // false for a machine that is only described
    std::string damage;            // why it is not the wheel or library that it claims to be
    std::optional<uint64_t> bytes_read;
    std::string limitation;  // why less is known than usual
};

inline const char* to_string(Inspection::Kind kind) {
    return kind == Inspection::Kind::name ? "name" : kind == Inspection::Kind::wheel ? "wheel" : "library";
}

}  // namespace fa_doctor
