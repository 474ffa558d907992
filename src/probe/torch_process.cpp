#include <fmt/core.h>

#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/torch.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

using Scope = binary::Loader::Scope;

binary::ProcessSettings windows_settings_for(const Interpreter& interpreter, const Fact<Torch>& torch) {
    binary::ProcessSettings settings{.executable = interpreter.binary, .system_folder = sys::windows_system()->folder};
    if (torch) settings.dll_folders.push_back(torch->location + "/lib");
    for (const auto& prefix : {interpreter.python.prefix, interpreter.base_prefix})
        append(settings.dll_folders, {prefix + "/Library/bin", prefix + "/bin"});
    auto& folders = settings.other_folders;
    for (const fs::path entry : interpreter.path) {
        for (const char* pattern : {"nvidia/*/bin", "nvidia/*/bin/x86_64"})
            append(folders, sys::expand(entry / pattern));
    }
    for (const auto& name : sys::variable_names()) {
        if (name.starts_with("CUDA_PATH")) folders.push_back(fs::path(sys::variable_text(name)) / "bin");
    }
    append(folders, sys::path_folders());
    return settings;
}

binary::ProcessSettings settings_for(const Interpreter& interpreter, const Fact<Torch>& torch) {
    if (sys::on_windows) return windows_settings_for(interpreter, torch);
    binary::ProcessSettings settings{interpreter.binary, interpreter.library_path,
                                     interpreter.preload + " " + sys::read_file("/etc/ld.so.preload").value_or("")};
    auto& folders = settings.other_folders;
    if (torch) folders.push_back(fs::path(torch->location) / "lib");
    for (const fs::path entry : interpreter.path) append(folders, sys::expand(entry / "nvidia/*/lib"));
    for (const fs::path prefix : {interpreter.python.prefix, interpreter.base_prefix,
                                  sys::variable_text("CONDA_PREFIX"), sys::variable_text("CUDA_HOME")}) {
        if (!prefix.empty()) append(folders, {prefix / "lib", prefix / "lib64"});
    }
    append(folders, sys::expand("/usr/local/cuda*/lib64"));
    return settings;
}

/// The standard library's modules that load a shared library. Under conda they find it beside the interpreter,
/// where torch's own libraries would not look.
Strings standard_modules_of(const Interpreter& interpreter) {
    if (sys::on_windows || interpreter.extension_suffixes.empty()) return {};
    const auto& suffix = interpreter.extension_suffixes.front();  // ".cpython-312-x86_64-linux-gnu.so"
    const auto minor = text::before(text::after(suffix, "cpython-3"), "-");
    const auto folder = fs::path(interpreter.base_prefix) / fmt::format("lib/python3.{}/lib-dynload", minor);
    Strings paths;
    for (const char* name : {"_ctypes", "zlib", "_bz2", "_lzma"}) {
        if (const auto path = folder / (name + suffix); sys::is_file(path)) paths.push_back(path);
    }
    return paths;
}

struct ListedPreload {
    std::string folder;
    std::string stem;  // "libcublas.so."
};

/// torch lists them in its own __init__.py, each on a line with a folder and a pattern like "libcublas.so.*[0-9]".
std::vector<ListedPreload> listed_preloads(const fs::path& torch_folder) {
    constexpr std::string_view pattern_end = "*[0-9]";
    const auto code = sys::read_file(torch_folder / "__init__.py", size_t{64} << 10).value_or("");
    std::vector<ListedPreload> preloads;
    for (const auto line : text::split(code, '\n')) {
        if (!text::contains(line, pattern_end)) continue;
        const auto texts = quoted_texts(line);
        if (texts.size() == 2 && texts[1].ends_with(pattern_end)) {
            preloads.push_back({std::string(texts[0]), std::string(text::before(texts[1], "*"))});
        }
    }
    return preloads;
}

std::optional<std::string> find_preload(const ListedPreload& preload, const Torch& torch, const Strings& sys_path) {
    Strings folders{"nvidia/" + preload.folder};
    if (torch.cuda && torch.version.series() >= Series{2, 9}) {
        folders.push_back(fmt::format("nvidia/cu{}", torch.cuda->major));
    }
    folders.push_back(preload.folder);
    for (const fs::path entry : sys_path) {
        for (const auto& folder : folders) {
            for (const auto& path : sys::expand(entry / folder / "lib" / (preload.stem + "*"))) {
                if (text::is_digit(path.back())) return path;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

TorchStart::TorchStart(const Interpreter& interpreter, const Fact<Torch>& torch)
    : settings(settings_for(interpreter, torch)), extension_suffixes(interpreter.extension_suffixes) {
    if (!torch) return;
    torch_folder = torch->location;
    series = torch->version.series();
    standard_modules = standard_modules_of(interpreter);
    auto places = interpreter.path;
    std::erase_if(places, [&](const std::string& entry) {
        return entry == interpreter.stdlib || entry.ends_with("/lib-dynload") || entry.ends_with(".zip");
    });
    for (const auto& listed : listed_preloads(torch_folder))
        preloads.push_back({.folder = listed.folder, .path = find_preload(listed, *torch, places)});
}

TorchProcess::TorchProcess(TorchStart start) : start_(std::move(start)), loader_(start_.settings) {
    if (!start_.torch_folder.empty()) import_torch();
}

void TorchProcess::preload_nvidia_libraries(std::string_view only) {
    for (const auto& [folder, path] : start_.preloads) {
        if (!only.empty() && !has(text::words(only), folder)) continue;
        const auto failure = path ? loader_.open(*path, Scope::local) : std::nullopt;
        if (!path || (failure && failure->kind != LoadFailure::Kind::driver)) return;  // torch stops at the first error
    }
}

/// On Windows, torch also takes its DLLs from NVIDIA's packages, from a CUDA toolkit and from PATH.
std::optional<LoadFailure> TorchProcess::open_bindings(const std::string& path) {
    for (Strings copies;;) {
        auto failure = loader_.open(path, Scope::local, copies);
        if (!sys::on_windows || !failure || failure->kind != LoadFailure::Kind::library ||
            failure->better_copy.empty() || has(copies, failure->better_copy))
            return failure;
        copies.push_back(failure->better_copy);
    }
}

void TorchProcess::import_torch() {
    const auto series = start_.series;
    for (const auto& path : start_.standard_modules) loader_.open(path, Scope::local);
    if (const auto global_deps = fs::path(start_.torch_folder) / "lib/libtorch_global_deps.so";
        sys::is_file(global_deps)) {
        torch_failure_ = loader_.open(global_deps, Scope::global);
        if (!can_judge()) {
            preload_nvidia_libraries();
            torch_failure_ = loader_.open(global_deps, Scope::global);
        } else if (series >= Series{2, 6} && loader_.has_loaded("libcudart.so")) {
            preload_nvidia_libraries(series >= Series{2, 10} ? "" : "cuda_nvrtc nvjitlink");
        }
        if (!can_judge()) return;
    }
    const auto bindings = sys::expand(fs::path(start_.torch_folder) / (sys::on_windows ? "_C.*pyd" : "_C.*so"));
    for (const auto& path : bindings) {
        torch_failure_ = check_suffix(path);
        if (torch_failure_) continue;
        torch_failure_ = open_bindings(path);
        return;
    }
}

std::optional<LoadFailure> TorchProcess::check_suffix(const std::string& path) const {
    const auto name = fs::path(path).filename().string();
    const size_t tagged = std::min({name.find(".cpython-"), name.find(".abi3"), name.find(".cp3")});
    if (tagged == name.npos || has(start_.extension_suffixes, name.substr(tagged))) return std::nullopt;
    return LoadFailure{LoadFailure::Kind::python, std::string(name.substr(tagged)), path};
}

}  // namespace fa_doctor::probe
