#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/compatibility.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/model/wheel.hpp"

// The one comparison of what a candidate needs with what a machine has, for choosing, inspecting and vetting alike.
namespace fa_doctor::match {

/// Each is absent where either side does not say.
struct Fit {
    std::optional<bool> platform, python, cpu, torch, cuda, abi, glibc, gpu;
    Series unserved_gpu;
    bool is_for_other_torch = false;  // torch fits only as a neighbour of the release that it was built for
};

/// What the name, the publisher's recipe and the package's spec say of a wheel.
catalog::BuildProfile profile_of(const Wheel& wheel, const Catalog& catalog);

/// What a library says of itself.
Compatibility compatibility_of(const BinaryNeeds& needs);

/// What the version and the build label of an installed package say.
Compatibility compatibility_of(const std::string& name, const Package& package, const Catalog& catalog);

Fit compare(const Compatibility& needs, const Environment& environment);

/// Also compares the tags of a name, which may be partial.
Fit compare(const WheelName& name, const Compatibility& needs, const Environment& environment);

/// Whether a wheel for this torch release could serve a snapshot, which lies between two releases.
bool is_prerelease_neighbour(Series built_for, const Torch& torch);

/// "12.8", "12", "12 or 13", or "the CPU". Empty where it is not known.
std::string describe_device(const catalog::BuildProfile& profile);

/// "new C++ ABI", and whether that contradicts the name.
std::string describe_abi(const BuildLabel& label, const Need<bool>& abi);

struct FieldComparison {
    enum class Field { python, platform, torch, cuda, abi, glibc, gpu };

    Field field = Field::python;
    std::string wheel;
    std::string here;
    std::optional<bool> fits;
};

const char* to_string(FieldComparison::Field field);

/// Each thing that a name says, beside what this machine has.
std::vector<FieldComparison> compare_fields(const Wheel& wheel, const Environment& environment, const Catalog& catalog);

}  // namespace fa_doctor::match
