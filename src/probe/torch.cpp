#include "fa_doctor/probe/torch.hpp"

#include <cstring>

#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/memory.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::probe {
namespace {

/// conda keeps some of torch's libraries only in the prefix's lib.
template <class Read>
auto read_library(const std::string& name, const fs::path& folder, const Interpreter& interpreter, Read read)
    -> decltype(read(std::declval<binary::SharedObject>())) {
    for (const auto& place : {folder, fs::path(interpreter.base_prefix)}) {
        const auto file = sys::File::try_open(place / "lib" / name);
        if (!file) continue;
        try {
            return read(binary::SharedObject(*file));
        } catch (const Malformed&) {
            break;  // the loader model reports it
        }
    }
    return std::nullopt;
}

std::optional<bool> string_abi(const binary::SharedObject& c10) {
    const std::string check_fail = "_ZN3c106detail14torchCheckFailEPKcS2_jRK";
    if (c10.object().defines(
            binary::SymbolQuery(check_fail + "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"))) {
        return true;
    }
    if (c10.object().defines(binary::SymbolQuery(check_fail + "Ss"))) return false;
    return std::nullopt;
}

/// The string behind torch.cuda.get_arch_list().
std::optional<GpuCodes> architecture_list(const binary::SharedObject& bindings) {
    const auto constants = bindings.constants();
    GpuCodes longest;
    for (size_t at = 0; (at = sys::find_bytes(constants, "sm_", at)) != constants.npos; ++at) {
        if (at > 0 && constants[at - 1] != '\0') continue;
        const auto list = text::before(constants.substr(at, 1000), std::string_view("\0", 1));
        auto codes = parse_gpu_codes(list);
        if (codes.size() == text::words(list).size() && codes.size() > longest.size()) longest = std::move(codes);
    }
    return longest.empty() ? std::nullopt : std::optional(longest);
}

/// ATen.h starts by refusing older standards: "#error C++20 or later compatible compiler is required to use ATen."
std::optional<int> cxx_standard_of_headers(const fs::path& folder) {
    const auto header = sys::read_file(folder / "include/ATen/ATen.h", 4096).value_or("");
    return text::number(text::after(header, "#error C++").substr(0, 2));
}

}  // namespace

std::optional<Torch> read_torch(const fs::path& folder, const Interpreter& interpreter, const Catalog& catalog) {
    const auto code = sys::read_file(folder / "version.py", size_t{1} << 20).value_or("");
    const auto version = Version::parse(assigned_value(code, "__version__"));
    if (!version) return std::nullopt;
    Torch torch{.version = *version,
                .cuda = Fact<Series>::found(Series::parse(assigned_value(code, "cuda"))),
                .rocm = std::string(assigned_value(code, "hip")),
                .location = folder};
    const auto& prefix = interpreter.base_prefix;
    const auto conda_record =
        fs::path(prefix) / "conda-meta" / ("pytorch-" + version->base_version().str() + "-*.json");
    torch.from_conda = text::is_inside(folder.native(), prefix) && !sys::expand(conda_record).empty();
    torch.build = torch_build_of(*version, torch.from_conda);
    torch.cxx11_abi = read_library("libc10.so", folder, interpreter, string_abi);
    if (torch.cuda)
        torch.gpu_code = read_library(torch_library("torch_python"), folder, interpreter, architecture_list);
    torch.cxx_standard = cxx_standard_of_headers(folder);
    // conda keeps the headers elsewhere.
    if (!torch.cxx_standard) torch.cxx_standard = catalog.torch.known_cxx_standard(version->series());
    return torch;
}

}  // namespace fa_doctor::probe
