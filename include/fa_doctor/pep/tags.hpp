#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/pep/version.hpp"

// pip's rules for the three tags of a wheel. Each tag may be a dot-separated set.
namespace fa_doctor::tags {

struct PythonAbi {
    Series version;
    bool free_threaded = false;
    bool cpython = true;

    /// "cp312", "cp313t".
    std::string tag() const;
};

bool python_fits(std::string_view python_tag, std::string_view abi_tag, const PythonAbi& target);

/// The CPython that a tag pair is for, where it is for exactly one.
std::optional<PythonAbi> sole_python(std::string_view python_tag, std::string_view abi_tag);

/// Compares OS, CPU and the kind of libc, but not its version. `platform` is like "linux_x86_64".
bool platform_fits(std::string_view platform_tag, std::string_view platform, std::optional<Series> musl);

/// The lowest glibc that a manylinux tag promises to work with.
std::optional<Series> glibc_floor(std::string_view platform_tag);

/// "x86_64" in "linux_x86_64" or "manylinux_2_28_x86_64".
std::string_view cpu_of(std::string_view platform);

inline constexpr std::array<std::string_view, 3> served_platforms{"linux_x86_64", "linux_aarch64", "win_amd64"};

}  // namespace fa_doctor::tags
