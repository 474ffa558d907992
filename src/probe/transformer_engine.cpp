#include "fa_doctor/probe/extensions.hpp"
#include "fa_doctor/probe/training_stack.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

/// The places, besides the loader's own, that Transformer Engine takes cuDNN, NVRTC and cuRAND from.
Strings toolkit_roots() {
    Strings roots;
    for (const char* name : {"CUDNN_HOME", "CUDNN_PATH", "NVRTC_HOME", "NVRTC_PATH", "CURAND_HOME", "CURAND_PATH",
                             "CUDA_HOME", "CUDA_PATH"}) {
        if (const auto root = sys::variable_text(name); !root.empty()) add_once(roots, root);
    }
    add_once(roots, "/usr/local/cuda");

    return roots;
}

bool name_starts_with(const fs::path& path, std::string_view start) {
    return path.filename().string().starts_with(start);
}

Strings preloadable_libraries(const Strings& roots) {
    Strings paths;
    for (const fs::path root : roots) {
        for (const auto& folder : {root / "lib64", root / "lib"}) {
            for (const auto& name : sys::list_folder(folder)) {
                if (name.starts_with("libcudnn") || name.starts_with("libnvrtc") || name.starts_with("libcurand")) {
                    paths.push_back(folder / name);
                }
            }
        }
    }
    return paths;
}

/// With no toolkit, newer releases insist on pip's cudart, and look for it under a name that CUDA 12's package lacks.
bool misses_pips_cudart(const fs::path& package_folder, const fs::path& nvidia, const Strings& from_toolkits,
                        binary::Loader& loader) {
    const auto shows_a_toolkit = [](const std::string& path) { return !name_starts_with(path, "libcudnn"); };
    if (std::any_of(from_toolkits.begin(), from_toolkits.end(), shows_a_toolkit) || loader.locate("libnvrtc.so") ||
        loader.locate("libcurand.so")) {
        return false;
    }
    const auto code = sys::read_file(package_folder / "common/__init__.py").value_or("");
    return text::contains(code, R"(from_python("cudart", strict=True))") &&
           sys::expand(nvidia / "cu13/lib/libcudart*").empty() && sys::expand(nvidia / "*cudart").empty();
}

/// The core takes NVRTC's symbols from the global scope, without naming the library.
void preload_globally(const Strings& preloadable, binary::Loader& loader) {
    for (const char* stem : {"libcudnn.so", "libnvrtc.so", "libcurand.so"}) {
        const auto found = std::find_if(preloadable.begin(), preloadable.end(),
                                        [&](const std::string& path) { return name_starts_with(path, stem); });
        const auto path = found != preloadable.end() ? std::optional(*found) : loader.locate(stem);
        if (path) loader.open(*path, binary::Loader::Scope::global);
    }
}

std::string first_library(const fs::path& package_folder, const std::string& pattern) {
    for (const auto& folder : {package_folder / "wheel_lib", package_folder, package_folder.parent_path()}) {
        if (const auto found = sys::expand(folder / pattern); !found.empty()) return found.front();
    }
    return "";
}

}  // namespace

TransformerEngine probe_transformer_engine(const Interpreter& interpreter,
                                           const std::vector<Distribution>& distributions,
                                           const Environment& environment, TorchProcess* process) {
    TransformerEngine engine;
    const auto nvidia = fs::path(interpreter.python.site_packages) / "nvidia";  // Transformer Engine looks only here
    const auto from_toolkits = preloadable_libraries(toolkit_roots());
    auto preloadable = from_toolkits;
    append(preloadable, preloadable_libraries(sys::expand(nvidia / "*")));
    const auto cudnn = std::find_if(preloadable.begin(), preloadable.end(),
                                    [](const std::string& path) { return name_starts_with(path, "libcudnn.so"); });
    if (cudnn != preloadable.end()) engine.cudnn = *cudnn;
    for (const char* soname : {"libcudnn.so", "libcudnn.so.9", "libcudnn.so.8"}) {
        if (engine.cudnn.empty() && process != nullptr) engine.cudnn = process->loader().locate(soname).value_or("");
    }
    // The compiler does not search pip's folders, so headers there count only through CUDNN_PATH.
    for (const fs::path root : {sys::variable_text("CUDNN_PATH"), sys::variable_text("CUDNN_HOME"),
                                environment.nvcc ? environment.nvcc->home : "", std::string("/usr")}) {
        engine.has_cudnn_headers = engine.has_cudnn_headers || (!root.empty() && sys::exists(root / "include/cudnn.h"));
    }

    const auto* meta = find_distribution(distributions, "transformer-engine");
    if (meta != nullptr) {
        engine.from_pypi = text::contains(sys::read_file(fs::path(meta->metadata_path) / "WHEEL").value_or(""),
                                          "Root-Is-Purelib: true");
    }
    auto folder = interpreter.package_folder("transformer_engine");
    if (folder.empty()) folder = fs::path(interpreter.python.site_packages) / "transformer_engine";
    if (const auto core = first_library(folder, "libtransformer_engine.so"); !core.empty()) {
        if (process != nullptr) preload_globally(preloadable, process->loader());
        engine.core = examine_library(core, process, preloadable);
        if (engine.core->complete && !engine.core->is_broken() &&
            misses_pips_cudart(folder, nvidia, from_toolkits, process->loader())) {
            engine.core->failure = {.name = "cudart", .needed_by = core, .better_copy = nvidia / "cuda_nvrtc"};
        }
        preloadable.push_back(core);
    }
    if (const auto extension = first_library(folder, "transformer_engine_torch*.so"); !extension.empty()) {
        // The core is loaded first, and globally. Where it fails, the extension is not judged.
        const bool core_loads = engine.core && engine.core->complete && !engine.core->is_broken();
        if (core_loads) process->loader().open(engine.core->path, binary::Loader::Scope::global, preloadable);
        engine.torch_extension = examine_library(extension, core_loads ? process : nullptr, preloadable);
    }
    return engine;
}

}  // namespace fa_doctor::probe
