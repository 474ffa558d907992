#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/pep/version.hpp"

namespace fa_doctor {

/// What a wheel's local version claims about its build.
struct BuildLabel {
    std::optional<int> cuda_major;
    std::optional<int> cuda_minor;
    std::string other_device;  // "cpu", "rocm" or "xpu", for a build without CUDA
    std::optional<Series> torch;
    std::optional<int> torch_patch;
    bool or_later_torch = false;  // "torch2.9.0andhigher"
    bool nightly_torch = false;
    int revision = 0;         // a "post6" inside the label
    std::string ngc_release;  // "25.09": an NGC container in the place of a torch version
    std::optional<bool> cxx11_abi;

    static BuildLabel parse(std::string_view local_version);
    std::optional<Series> cuda() const;  // where it has the minor version too
    std::string cuda_text() const;
};

/// "cu128": the label of a build, and its folder on an index.
std::string cuda_label(Series cuda);

struct WheelName {
    std::string distribution;  // as written
    std::string version_text;  // as written; may hold a second '+', which `version` has as a dot
    Version version;
    BuildLabel label;
    std::string build_tag;
    std::string python_tag;
    std::string abi_tag;
    std::string platform_tag;

    static std::optional<WheelName> parse(std::string_view filename);

    /// Also takes a name that stops after its version or any tag; the rest stay empty. `label` is its own, where
    /// that has been parsed already.
    static std::optional<WheelName> parse_partial(std::string_view name, const BuildLabel* label = nullptr);
    std::string package() const;
    std::string filename() const;
};

/// Lower case where `text` is a SHA-256 in hex, else empty.
std::string checked_sha256(std::string_view text);

}  // namespace fa_doctor
