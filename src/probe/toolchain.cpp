#include "fa_doctor/probe/toolchain.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

std::string home_of(const fs::path& nvcc) { return nvcc.parent_path().parent_path(); }

/// As torch.utils.cpp_extension has it: the variables are not checked, and links are not resolved.
std::pair<std::string, std::string> find_cuda_home() {
    for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
        if (auto home = sys::variable_text(name); !home.empty()) return {home, name};
    }
    if (const auto nvcc = sys::which("nvcc")) return {home_of(*nvcc), "nvcc on PATH"};
    if (sys::exists("/usr/local/cuda")) return {"/usr/local/cuda", "the default place"};
    return {};
}

Toolkit describe_toolkit(const std::string& nvcc, Series version, const Catalog& catalog) {
    Toolkit toolkit{nvcc, version, home_of(nvcc)};
    const auto cpu = sys::cpu_architecture();
    // conda and NVIDIA's installer keep headers and libraries under targets/.
    const fs::path home = toolkit.home;
    const std::vector<fs::path> roots{home, home / "targets" / ((cpu == "aarch64" ? "sbsa" : cpu) + "-linux")};
    toolkit.has_headers = std::any_of(
        roots.begin(), roots.end(), [](const fs::path& root) { return sys::exists(root / "include/cuda_runtime.h"); });
    for (const auto& root : roots) {
        if (toolkit.newest_gcc) break;
        const auto limits = sys::read_file(root / "include/crt/host_config.h").value_or("");
        toolkit.newest_gcc =
            text::number(text::first_dotted_number(text::after(limits, "#if __GNUC__ > ").substr(0, 4)));
    }
    if (!toolkit.newest_gcc) toolkit.newest_gcc = catalog.nvidia.newest_gcc(version);
    const auto linker_path = fmt::format("{0}/lib64:{0}/lib:/usr/lib/{1}-linux-gnu:/usr/lib64:{2}", toolkit.home, cpu,
                                         sys::variable_text("LIBRARY_PATH"));
    const auto folders = text::split(linker_path, ':');
    toolkit.has_curand = std::any_of(folders.begin(), folders.end(),
                                     [](const fs::path& folder) { return sys::exists(folder / "libcurand.so"); });
    return toolkit;
}

/// g++-N on PATH, and Red Hat's toolsets. Their names give their versions, so none has to be run.
std::vector<Compiler> find_other_compilers() {
    Strings paths = sys::expand("/opt/rh/*toolset-*/root/usr/bin/g++");
    for (const fs::path folder : sys::path_folders()) {
        for (int version = 5; version <= 20; ++version) paths.push_back(folder / fmt::format("g++-{}", version));
    }
    std::vector<Compiler> compilers;
    for (const auto& path : paths) {
        const auto version = Series::parse(
            text::first_dotted_number(text::after(path, path.starts_with("/opt/rh/") ? "toolset-" : "/g++-")));
        const auto is_same = [&](const Compiler& other) { return other.version == version; };
        if (version && sys::is_executable(path) && std::none_of(compilers.begin(), compilers.end(), is_same)) {
            compilers.push_back({path, *version});
        }
    }
    return compilers;
}

void find_ninja(Toolchain& toolchain, const std::optional<Interpreter>& interpreter) {
    toolchain.ninja = sys::which("ninja").value_or("");
    if (!toolchain.ninja.empty() || !interpreter) return;
    std::vector<fs::path> places{fs::path(interpreter->python.prefix) / "bin"};
    if (const fs::path home = sys::variable_text("HOME"); !home.empty()) places.push_back(home / ".local/bin");
    for (const fs::path entry : interpreter->path) places.push_back(entry / "ninja/data/bin");
    const auto found =
        std::ranges::find_if(places, [](const auto& folder) { return sys::is_executable(folder / "ninja"); });
    if (found != places.end()) toolchain.ninja_off_path = *found / "ninja";
}

}  // namespace

std::optional<Compiler> read_compiler_banner(const std::string& path, std::string_view banner) {
    const auto line = text::before(text::trim(banner), "\n");
    const bool clang = text::contains(line, "clang version ");
    const auto version = Series::parse(text::first_dotted_number(text::after(line, clang ? "clang version " : ") ")));
    if (!version) return std::nullopt;
    return Compiler{path, *version, clang};
}

ToolchainProbe::Question::Question(std::string program, Strings arguments)
    : path(std::move(program)), child({std::move(arguments), sys::probe_time_limit(), {{"LC_ALL", "C"}}}) {}

void ToolchainProbe::ask_nvcc(const std::string& path) {
    if (!sys::is_executable(path) || has(seen_, sys::real_path(path))) return;
    seen_.push_back(sys::real_path(path));
    toolkits_.emplace_back(path, Strings{path, "--version"});
}

Strings compiler_command() {
    const auto stated = sys::variable_text("CXX");
    if (sys::is_executable(stated)) return {stated};
    const auto words = text::words(stated);
    return words.empty() ? Strings{"c++"} : Strings(words.begin(), words.end());
}

ToolchainProbe::ToolchainProbe() {
    std::tie(toolchain_.cuda_home, toolchain_.cuda_home_source) = find_cuda_home();
    if (!toolchain_.cuda_home.empty()) ask_nvcc(fs::path(toolchain_.cuda_home) / "bin/nvcc");
    ask_nvcc(sys::which("nvcc").value_or(""));
    for (const char* pattern :
         {"/usr/local/cuda*/bin/nvcc", "/opt/cuda*/bin/nvcc", "/opt/nvidia/hpc_sdk/*/*/cuda/*/bin/nvcc"}) {
        for (const auto& path : sys::expand(pattern)) ask_nvcc(path);
    }
    auto words = compiler_command();
    if (const auto program = sys::which(words.front())) {
        const auto name = words.size() == 1 ? *program : text::join(words, " ");
        words.emplace_back("--version");
        compiler_.emplace(name, words);
    }
    toolchain_.other_compilers = find_other_compilers();
}

void ToolchainProbe::finish(Environment& environment, const std::optional<Interpreter>& interpreter,
                            const Catalog& catalog) {
    if (interpreter) {
        ask_nvcc(fs::path(interpreter->python.prefix) / "bin/nvcc");
        for (const auto& path : sys::expand(fs::path(interpreter->python.site_packages) / "nvidia/cu*/bin/nvcc"))
            ask_nvcc(path);
        toolchain_.has_python_headers = interpreter->has_headers;
    }
    const auto record_failure = [&](const std::string& path, const sys::Outcome& outcome) {
        environment.problems.push_back({path, outcome.ok() ? "printed no version" : outcome.describe()});
    };
    environment.nvcc = Fact<Toolkit>::absent();
    for (auto& [path, child] : toolkits_) {
        const auto outcome = child.wait();
        const auto version = Series::parse(text::first_dotted_number(text::after(outcome.out, "release ")));
        const bool chosen = path == fs::path(toolchain_.cuda_home) / "bin/nvcc";
        if (version && chosen) environment.nvcc = describe_toolkit(path, *version, catalog);
        if (version && !chosen) toolchain_.other_toolkits.push_back(describe_toolkit(path, *version, catalog));
        if (!version && chosen) record_failure(path, outcome);
    }
    if (compiler_) {
        const auto outcome = compiler_->child.wait();
        toolchain_.compiler = read_compiler_banner(compiler_->path, outcome.out);
        if (!toolchain_.compiler) record_failure(compiler_->path, outcome);
    }
    find_ninja(toolchain_, interpreter);
    environment.toolchain = toolchain_;
}

}  // namespace fa_doctor::probe
