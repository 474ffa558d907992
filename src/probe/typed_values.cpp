#include "fa_doctor/probe/typed_values.hpp"

#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/pep/wheel_name.hpp"
#include "fa_doctor/util/text.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {
namespace {

/// In lower case, without quotes and blanks around it, or any of `labels` before it. A longer label must come first.
std::string without_labels(std::string_view given, std::initializer_list<std::string_view> labels) {
    const auto lowered = text::lower(text::replace_all(given, "\xC2\xA0", " "));
    auto rest = text::trim(lowered, " \t\r\n'\"");
    while (std::ranges::any_of(labels, [&](std::string_view label) { return text::consume(rest, label); })) {
        text::take_while(rest, [](char c) { return text::is_space(c) || has(std::string_view(":=-_,"), c); });
    }
    return std::string(rest);
}

std::optional<Series> dotted(std::string_view text) {
    return text::contains(text, ".") ? Series::parse(text) : std::nullopt;
}

}  // namespace

std::optional<Python> typed_python(std::string_view given) {
    auto text = without_labels(given, {"cpython", "python", "py", "cp", "version"});
    // In "cp313-cp313t" the second tag says all that the first does.
    if (const auto [first, second] = text::cut(text, "-cp"); second.starts_with(first)) text = std::string(second);
    const bool free_threaded = text.ends_with('t');
    if (free_threaded) text.pop_back();
    if ((text.size() == 2 || text.size() == 3) && text::number(text)) text.insert(1, ".");
    const auto version = Version::parse(text);
    if (!version || version->part(0) != 3 || version->release().size() < 2) return std::nullopt;
    return Python{.version = *version, .free_threaded = free_threaded};
}

std::optional<Version> typed_torch(std::string_view given) {
    auto version = Version::parse(without_labels(url::decode(given), {"pytorch", "torch", "version"}));
    return version && version->release().size() >= 2 ? version : std::nullopt;
}

std::optional<Series> typed_cuda(std::string_view given) {
    const auto text =
        without_labels(given, {"cuda", "+cu", "cu", "nvcc", "compilation tools", "release", "build", "version", "v"});
    if (const auto number = text::number(text); number && text.size() == 3 && *number >= 100) {
        return BuildLabel::parse("cu" + std::string(text)).cuda();
    }
    // nvcc follows the release with its build, as in "12.4, V12.4.131" and "12.4.r12.4/compiler.34097967_0".
    return dotted(text::before(text::before(text, ", v"), ".r"));
}

std::optional<Version> typed_driver(std::string_view given) {
    return Version::parse(without_labels(given, {"nvidia", "smi", "driver", "version", "r"}));
}

std::optional<Series> typed_glibc(std::string_view given) {
    auto text = without_labels(given, {"glibc", "libc", "version", "manylinux"});
    if (text.starts_with("ldd (")) text = std::string(text::after(text, ") "));
    return dotted(text::replace_all(text, "_", "."));
}

std::optional<bool> typed_cxx11_abi(std::string_view given) {
    const auto word = without_labels(given, {"cxx11", "abi"});
    if (word == "true" || word == "1") return true;
    return word == "false" || word == "0" ? std::optional(false) : std::nullopt;
}

std::optional<std::string> typed_platform(std::string_view given) {
    const auto name = text::replace_all(without_labels(given, {}), "-", "_");
    return has(tags::served_platforms, name) ? std::optional(name) : std::nullopt;
}

}  // namespace fa_doctor::probe
