#pragma once

#include <string>
#include <vector>

#include "fa_doctor/catalog/torch.hpp"
#include "fa_doctor/model/compatibility.hpp"
#include "fa_doctor/model/wheel.hpp"

namespace fa_doctor::catalog {

/// What a wheel is really like, as far as its name, its metadata and its publisher's recipe tell.
struct BuildProfile {
    Compatibility needs;
    std::optional<Series> cuda;  // where the minor version is known too
    bool any_torch = false;      // none of its libraries is linked to torch
    bool exact_patch = false;    // it is meant only for the patch release of torch that it names
    bool nightly = false;
    bool label_in_metadata = false;
    std::string doubt;
    std::vector<std::pair<Series, std::string>> gpu_doubts;
    std::string last_resort;  // why any other wheel that fits is better
};

/// The rules of data/build_profiles.tsv.
class BuildProfileTable {
public:
    explicit BuildProfileTable(const DataFiles& files);

    BuildProfile profile_of(const Wheel& wheel, const TorchTable& torch) const;

    /// The releases of torch of which some wheels are recorded to serve `torch` too.
    std::vector<Specifier> crossing_to(Series torch) const;

private:
    struct Rule {
        std::vector<std::string_view> publishers;
        std::vector<std::string_view> packages;
        Specifier version;
        std::string_view label;
        Specifier release;
        Specifier torch;
        Specifier cuda;
        std::optional<int> cuda_major;
        std::string_view platform;
        std::string_view property;
        std::string_view value;
    };

    std::vector<Rule> rules_;
};

}  // namespace fa_doctor::catalog
