#include "fa_doctor/plan/tools.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace fa_doctor::plan {
namespace {

constexpr int first_conda_toolkit = 12;  // conda-forge has no whole toolkit before it
constexpr int usual_gcc = 11;

const Toolkit* toolkit_at_hand(Series wanted, const Environment& environment, const Catalog& catalog) {
    if (!environment.toolchain) return nullptr;
    const Toolkit* best = nullptr;
    for (const auto& toolkit : environment.toolchain->other_toolkits) {
        if (toolkit.version.major != wanted.major || !toolkit.has_headers ||
            catalog.nvidia.gpu_beyond(toolkit.version, environment.capabilities())) {
            continue;
        }
        if (best == nullptr ||
            std::abs(toolkit.version.minor - wanted.minor) < std::abs(best->version.minor - wanted.minor)) {
            best = &toolkit;
        }
    }
    return best;
}

/// A machine that was not probed is told to use conda only if its log shows a conda environment.
bool may_use_conda(const Environment& environment) {
    return environment.host || (environment.python && environment.python->kind == Python::Kind::conda);
}

Step conda_environment(const Word& folder, const std::string& package) {
    return manual_step({.words = {"conda", "create", "-p", folder, "-c", "conda-forge", package}});
}

}  // namespace

Step manual_step(Command command) { return {.command = std::move(command)}; }

Step variables_step(std::vector<Assignment> assignments) {
    return manual_step({.tool = Command::Tool::shell, .variables = std::move(assignments)});
}

std::optional<Command> system_command(const remedy::GetSystemPackage& wanted, const Environment& environment) {
    const auto manager = environment.package_manager();
    if (manager.empty()) return std::nullopt;
    return make_command(Command::Tool::system_add, {manager == "apt-get"  ? wanted.apt
                                                    : manager == "pacman" ? wanted.pacman
                                                                          : wanted.rpm});
}

Fix toolkit_fix(const remedy::GetToolkit& wanted, const Environment& environment, const Catalog& catalog) {
    const auto torch_cuda = environment.has_cuda_torch() ? std::optional(*environment.torch->cuda) : wanted.torch_cuda;
    if (!torch_cuda) return {.summary = "install a toolkit of torch's CUDA version, and point CUDA_HOME at it"};
    auto cuda = *torch_cuda;
    if (const auto* best = toolkit_at_hand(cuda, environment, catalog)) {
        return {
            .summary = fmt::format("use the CUDA {} toolkit that is already here", best->version.str()),
            .steps = {variables_step({remedy::set("CUDA_HOME", best->home).assignment}),
                      variables_step({remedy::prepend("PATH", Word::under_variable("CUDA_HOME", "/bin")).assignment})}};
    }
    // torch's own CUDA may predate the GPU, as CUDA 11.7 predates the RTX 4090.
    for (const auto& release : catalog.nvidia.cuda_releases()) {
        if (release.version.major == cuda.major && release.version > cuda &&
            catalog.nvidia.gpu_beyond(cuda, environment.capabilities())) {
            cuda = release.version;
        }
    }
    Fix fix{.summary = fmt::format("install the CUDA {} toolkit and point CUDA_HOME at it", cuda.str())};
    if (environment.is_windows()) {
        const auto folder =
            Word::under_variable("ProgramFiles", R"(\NVIDIA GPU Computing Toolkit\CUDA\v)" + cuda.str());
        fix.summary += "; NVIDIA's installer puts it here";
        fix.steps = {variables_step({remedy::set("CUDA_HOME", folder).assignment})};
        return fix;
    }
    const auto package = fmt::format("cuda-toolkit-{}-{}", cuda.major, cuda.minor);
    const auto system = system_command({.apt = package, .rpm = package, .pacman = "cuda"}, environment);
    if (cuda.major < first_conda_toolkit || !may_use_conda(environment)) {
        fix.summary += fmt::format(
            "; without root, run NVIDIA's .run installer with --toolkit --toolkitpath=$HOME/cuda-{}", cuda.str());
        if (system) fix.steps.push_back(manual_step(*system));
        fix.steps.push_back(variables_step({remedy::set("CUDA_HOME", "/usr/local/cuda-" + cuda.str()).assignment}));
        return fix;
    }
    const auto folder = Word::under_variable("HOME", "/cuda-" + cuda.str());
    fix.summary +=
        system ? "; without root from conda-forge, or from NVIDIA's repository" : "; without root, from conda-forge";
    fix.steps = {conda_environment(folder, "cuda-toolkit=" + cuda.str()),
                 variables_step({remedy::set("CUDA_HOME", folder).assignment})};
    fix.with_root = system;
    return fix;
}

Fix compiler_fix(const remedy::GetCompiler& wanted, const Environment& environment) {
    if (environment.is_windows()) {
        return {.summary = "install Visual Studio's Build Tools, and work in its x64 Native Tools prompt"};
    }
    const auto use = [](const Word& gcc, const Word& gxx) {
        return variables_step({remedy::set("CC", gcc).assignment, remedy::set("CXX", gxx).assignment});
    };
    const auto toolchain = environment.toolchain.value_or(Toolchain());
    const Compiler* best = nullptr;
    for (const auto& compiler : toolchain.other_compilers) {
        const bool suits = compiler.version.major >= wanted.oldest && compiler.version.major <= wanted.newest;
        if (suits && (best == nullptr || compiler.version > best->version)) best = &compiler;
    }
    if (best != nullptr) {
        return {.summary = fmt::format("use the gcc {} that is already here", best->version.major),
                .steps = {use(text::replace_all(best->path, "/g++", "/gcc"), best->path)}};
    }
    const int major = std::clamp(usual_gcc, wanted.oldest, std::max(wanted.oldest, wanted.newest));
    remedy::GetSystemPackage package{.apt = "g++", .rpm = "gcc-c++", .pacman = "gcc"};
    if (toolchain.compiler || !environment.host) {
        // The toolsets have another name on CentOS 7, the one system that still has only yum.
        const bool has_only_yum = environment.host && environment.host->package_manager == "yum";
        package = {.apt = fmt::format("g++-{}", major),
                   .rpm = fmt::format("{}-{}-gcc-c++", has_only_yum ? "devtoolset" : "gcc-toolset", major),
                   .pacman = fmt::format("gcc{}", major)};
    }
    if (!may_use_conda(environment)) {
        return {.summary = fmt::format("install gcc {} and set CC and CXX to it", major),
                .steps = {manual_step(system_command(package, environment).value()),
                          use(fmt::format("gcc-{}", major), fmt::format("g++-{}", major))}};
    }
    const auto under_folder = [&](const char* path) {
        return Word::under_variable("HOME", fmt::format("/gcc-{}{}", major, path));
    };
    return {.summary = fmt::format("install gcc {} and set CC and CXX to it; without root, from conda-forge", major),
            .steps = {conda_environment(under_folder(""), fmt::format("gxx={}", major)),
                      use(under_folder("/bin/gcc"), under_folder("/bin/g++"))},
            .with_root = system_command(package, environment)};
}

std::vector<Series> usual_pythons() {
    std::vector<Series> pythons;
    for (const int minor : {12, 11, 10, 13, 14, 9, 8, 7, 15, 6}) pythons.push_back({3, minor});
    return pythons;
}

std::string environment_folder(Series python) { return ".venv-" + python.str(); }

Command environment_command(Series python, bool with_conda) {
    const auto folder = environment_folder(python);
    return make_command(Command::Tool::program, with_conda ? Strings{"conda", "create", "-y", "-c", "conda-forge", "-p",
                                                                     "./" + folder, "python=" + python.str()}
                                                           : Strings{"uv", "venv", "--python", python.str(), folder});
}

}  // namespace fa_doctor::plan
