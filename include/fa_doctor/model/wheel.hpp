#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/pep/version.hpp"
#include "fa_doctor/pep/wheel_name.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor {

/// A wheel's name with the version left unparsed, which makes it cheap to filter thousands.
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
    bool was_tried = false;  // false where this run was not allowed to read the wheel

    /// "python>=3.10 torch==2.10.0 build=cu128 link=full". Words that are not known are passed over.
    static WheelFacts parse(std::string_view words);
    std::string str() const;

    static WheelFacts pinned_in(const Metadata& metadata, const MarkerValues& markers);
};

/// Where a group of wheels was published.
struct Release {
    std::string publisher;  // "owner/repo", an index's address, or a folder
    bool official = false;
    std::string known_as;              // its name in publishers.tsv; empty for a source that the user added
    bool is_installers_index = false;  // PyPI, or what stands in for it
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
    Specifier requires_python;         // as its index page gives it
    bool is_yanked = false;            // PEP 592
    bool is_unlisted = false;          // in the built-in list, but not in the list that is cached

    std::shared_ptr<const WheelFacts> facts;  // null until it has been looked into

    /// Empty for a built-in entry of PyPI, since only the installer's own index knows where its files are.
    std::string url() const;

    /// In its own name, or in that of its folder.
    bool names_torch() const;
};

/// Builds on torch's stable ABI use Python's too.
inline bool may_use_stable_abi(std::string_view abi_tag) { return abi_tag == "abi3" || abi_tag == "none"; }

}  // namespace fa_doctor
