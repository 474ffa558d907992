#include "fa_doctor/model/library.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace fa_doctor {
namespace {

// The demangler recurses, and its output can grow much faster than its input.
constexpr size_t longest_demangled_symbol = 700;

/// Only the name, of a plain function, constructor or destructor: "?f@Class@space@@..." is space::Class::f.
std::string without_msvc_decoration(const std::string& symbol) {
    auto scopes = text::before(symbol, "@@");
    const bool is_destructor = scopes.starts_with("??1");
    const bool is_of_class = text::consume(scopes, "??0") || text::consume(scopes, "??1");
    if (!is_of_class) scopes.remove_prefix(1);
    auto parts = text::split(scopes, '@');
    const auto is_plain = [](std::string_view part) {
        return !part.empty() && !text::is_digit(part.front()) && std::ranges::all_of(part, text::is_word);
    };
    if (parts.empty() || !std::ranges::all_of(parts, is_plain)) return symbol;
    const auto own_name = std::string(is_destructor ? "::~" : "::").append(parts.front());
    return text::join({parts.rbegin(), parts.rend()}, "::") + (is_of_class ? own_name : "");
}

}  // namespace

std::string demangle(const std::string& symbol) {
    if (symbol.starts_with('?')) return without_msvc_decoration(symbol);
    if (!symbol.starts_with("_Z") || symbol.size() > longest_demangled_symbol) return symbol;
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                      std::free);
    if (!name) return symbol;
    constexpr std::string_view new_string =
        "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    return text::replace_all(name.get(), new_string, "std::__cxx11::string");
}

std::optional<bool> symbol_cxx11_abi(std::string_view symbol) {
    if (!symbol.starts_with("_Z")) return std::nullopt;
    if (text::contains(symbol, "St7__cxx11") || text::contains(symbol, "B5cxx11")) return true;
    // "Ss" is the old std::string, unless it is part of an identifier: skip those by their lengths.
    while (!symbol.empty()) {
        if (symbol.starts_with("Ss")) return false;
        const auto digits = text::take_while(symbol, text::is_digit);
        if (digits.empty()) {
            symbol.remove_prefix(1);
        } else if (!symbol.starts_with('_')) {
            symbol.remove_prefix(std::min(text::number<size_t>(digits).value_or(0), symbol.size()));
        }
    }
    return std::nullopt;
}

bool is_torch_symbol(std::string_view symbol) {
    if (symbol.starts_with("aoti_torch_") || symbol.starts_with("torch_") || symbol.starts_with("THP")) return true;
    if (symbol.starts_with('?')) {
        const auto name = text::before(symbol, "@@");
        return has(Strings{"c10", "at", "torch", "c10d", "caffe2"}, name.substr(name.rfind('@') + 1));
    }
    if (!text::consume(symbol, "_Z")) return false;
    if (text::contains(symbol.substr(0, 8), "THP")) return true;
    text::take_while(symbol, [](char c) { return c >= 'A' && c <= 'Z'; });
    if (symbol.starts_with("8pybind11")) return text::contains(symbol, "N2at") || text::contains(symbol, "N3c10");
    for (const char* space : {"3c10", "2at", "5torch", "4c10d", "6caffe2"}) {
        if (symbol.starts_with(space)) return true;
    }
    return false;
}

bool is_torch_library(std::string_view soname) {
    for (const char* pattern : {"libc10*", "libtorch_*", "libtorch.so*", "c10*.dll", "torch_*.dll", "torch.dll"}) {
        if (text::glob_matches(pattern, soname)) return true;
    }
    return false;
}

bool is_driver_library(std::string_view soname) {
    return soname == "libcuda.so.1" || soname == "libnvidia-ml.so.1" || soname == "nvcuda.dll" || soname == "nvml.dll";
}

bool is_visual_cxx_library(std::string_view name) {
    const auto lowered = text::lower(name);
    return std::ranges::any_of(Strings{"msvcp140", "vcruntime140", "vcomp140", "concrt140"},
                               [&](const std::string& stem) { return lowered.starts_with(stem); });
}

std::optional<int> cuda_major_of(std::string_view soname) {
    for (const char* stem : {"libcudart.so.", "libcublas.so.", "libcublasLt.so.", "libnvrtc.so.", "libnvJitLink.so.",
                             "cudart64_", "cublas64_", "cublasLt64_", "nvrtc64_", "nvJitLink_"}) {
        // A DLL's number may end with a minor version, as in cudart64_110.dll.
        if (text::consume(soname, stem)) return text::number(text::take_while(soname, text::is_digit).substr(0, 2));
    }
    return std::nullopt;
}

}  // namespace fa_doctor
