#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/model/requirement.hpp"
#include "fa_doctor/model/text.hpp"
#include "fa_doctor/model/version.hpp"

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

    /// Also takes a name that stops after its version or any tag; the rest stay empty.
    static std::optional<WheelName> parse_partial(std::string_view name);
    std::string package() const;
    std::string filename() const;
};

/// A view of a name whose version is not parsed, which is most of the cost. Thousands can be sifted by it.
struct WheelOutline {
    std::string_view version_text;
    const BuildLabel& label;
    std::string_view python_tag;
    std::string_view abi_tag;
    std::string_view platform_tag;
};

inline WheelOutline outline_of(const WheelName& name) {
    return {name.version_text, name.label, name.python_tag, name.abi_tag, name.platform_tag};
}

using WheelFilter = std::function<bool(const WheelOutline&)>;

inline bool any_wheel(const WheelOutline& /*outline*/) { return true; }

/// What a wheel's metadata and files say of its needs, where its name says too little. Each part may be empty.
struct WheelFacts {
    enum class Link { unknown, none, stable_abi, full };  // how its libraries use torch

    Specifier python;
    Specifier torch;
    Specifier triton;
    Strings builds;  // labels such as "cu128", "cu12" or "cpu"; several where it has a library for each
    Link link = Link::unknown;

    /// "python>=3.10 torch==2.10.0 build=cu128 link=full". Words that are not known are passed over.
    static WheelFacts parse(std::string_view words);
    std::string str() const;
};

/// Where a group of wheels was published.
struct Release {
    std::string publisher;  // "owner/repo", an index's address, or a folder
    bool official = false;
    std::string known_as;  // its name in publishers.tsv; empty for a source that the user added
    std::string tag;
    std::string base_url;          // what a file name is appended to
    std::string folder;            // "cu128" or "cpu", on an index that has one for each
    bool serves_metadata = false;  // PEP 658

    bool is_community() const { return !known_as.empty() && !official; }
    bool is_third_partys() const { return is_community() || (!tag.empty() && !official); }  // --github's too
};

struct Wheel {
    WheelName name;
    std::shared_ptr<const Release> release;
    std::string listed_url;  // where it does not follow from the release
    std::optional<uint64_t> size;
    std::string sha256;
    std::optional<Series> twin_glibc;  // the floor of a manylinux copy of the same binary

    std::shared_ptr<const WheelFacts> facts;  // null until it has been looked into

    /// Empty for a built-in entry of PyPI, since only the installer's own index knows where its files are.
    std::string url() const;
};

/// Lower case where `text` is a SHA-256 in hex, else empty.
std::string checked_sha256(std::string_view text);

}  // namespace fa_doctor
