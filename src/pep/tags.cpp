#include "fa_doctor/pep/tags.hpp"

#include <fmt/core.h>

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::tags {
namespace {

/// "310" is 3.10. A bare "3" has minor -1.
std::optional<Series> tag_version(std::string_view digits) {
    if (digits.empty() || !text::is_digit(digits.front())) return std::nullopt;
    const auto minor = digits.size() == 1 ? -1 : text::number(digits.substr(1));
    if (!minor) return std::nullopt;
    return Series{digits.front() - '0', *minor};
}

bool one_python_fits(std::string_view python, std::string_view abi, const PythonAbi& target) {
    const auto version = tag_version(python.substr(std::min<size_t>(2, python.size())));
    if (!version || version->major != target.version.major || *version > target.version) return false;
    if (python.starts_with("py")) return abi == "none";
    if (!python.starts_with("cp") || !target.cpython) return false;
    if (abi.starts_with("abi3")) return abi == (target.free_threaded ? "abi3t" : "abi3") && version->minor >= 2;
    if (*version != target.version) return false;
    if (abi == "none") return true;
    const std::string_view flags = target.free_threaded ? "t" : *version < Series{3, 8} ? "m" : "";
    return text::consume(abi, python) && abi == flags;
}

struct LinuxTag {
    std::optional<Series> glibc;
    std::optional<Series> musl;
    std::string_view cpu;
};

std::optional<Series> take_libc_version(std::string_view& tag) {
    const auto first = text::number(text::take_field(tag, '_'));
    const auto second = text::number(text::take_field(tag, '_'));
    if (!first || !second) return std::nullopt;
    return Series{*first, *second};
}

std::optional<LinuxTag> read_linux_tag(std::string_view tag) {
    if (text::consume(tag, "linux_")) return LinuxTag{.cpu = tag};
    LinuxTag result;
    if (text::consume(tag, "manylinux1_")) result.glibc = Series{2, 5};
    if (text::consume(tag, "manylinux2010_")) result.glibc = Series{2, 12};
    if (text::consume(tag, "manylinux2014_")) result.glibc = Series{2, 17};
    if (text::consume(tag, "manylinux_")) result.glibc = take_libc_version(tag);
    if (text::consume(tag, "musllinux_")) result.musl = take_libc_version(tag);
    if (!result.glibc && !result.musl) return std::nullopt;
    result.cpu = tag;
    return result;
}

}  // namespace

std::string PythonAbi::tag() const {
    return fmt::format("{}{}{}{}", cpython ? "cp" : "py", version.major, version.minor, free_threaded ? "t" : "");
}

bool python_fits(std::string_view python_tag, std::string_view abi_tag, const PythonAbi& target) {
    while (!python_tag.empty()) {
        const auto python = text::take_field(python_tag, '.');
        for (auto abis = abi_tag; !abis.empty();) {
            if (one_python_fits(python, text::take_field(abis, '.'), target)) return true;
        }
    }
    return false;
}

std::optional<PythonAbi> sole_python(std::string_view python_tag, std::string_view abi_tag) {
    if (!abi_tag.starts_with(python_tag) || !text::consume(python_tag, "cp")) return std::nullopt;
    const auto version = tag_version(python_tag);
    if (!version) return std::nullopt;
    return PythonAbi{*version, abi_tag.ends_with('t')};
}

bool platform_fits(std::string_view platform_tag, std::string_view platform, std::optional<Series> musl) {
    while (!platform_tag.empty()) {
        const auto tag = text::take_field(platform_tag, '.');
        if (tag == "any" || tag == platform) return true;
        const auto parts = read_linux_tag(tag);
        if (!parts || !platform.starts_with("linux_") || parts->cpu != cpu_of(platform)) continue;
        if (musl ? parts->musl && parts->musl->major == musl->major && *parts->musl <= *musl : !parts->musl) {
            return true;
        }
    }
    return false;
}

std::optional<Series> glibc_floor(std::string_view platform_tag) {
    std::optional<Series> lowest;
    while (!platform_tag.empty()) {
        const auto parts = read_linux_tag(text::take_field(platform_tag, '.'));
        if (parts && parts->glibc && (!lowest || *parts->glibc < *lowest)) lowest = parts->glibc;
    }
    return lowest;
}

std::string_view cpu_of(std::string_view platform) {
    platform = text::before(platform, ".");
    const auto parts = read_linux_tag(platform);
    return parts ? parts->cpu : text::after(platform, "_");
}

}  // namespace fa_doctor::tags
