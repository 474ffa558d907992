#include "fa_doctor/diagnose/windows.hpp"

#include <fmt/core.h>

namespace fa_doctor::diagnose {
namespace {

/// PyPI's torch is for the CPU there, and any upgrade through pip brings it in the place of a CUDA build.
Finding cpu_torch_beside_gpu(const Environment& environment, const Catalog& catalog) {
    Finding finding{
        .code = Code::torch_no_cuda,
        .severity = Severity::warning,
        .package = "torch",
        .summary = fmt::format("torch {} is a CPU build, so the GPU stays idle", environment.torch->version.str()),
        .evidence = {"PyPI's torch for Windows has no CUDA; only PyTorch's own index has such builds"},
        .remedies = {remedy::ChangeTorch{}}};
    for (const auto& [name, version] : environment.installed.value_or(std::map<std::string, std::string>())) {
        const auto* spec = catalog.packages.find(name);
        if (spec == nullptr || !spec->needs_cuda) continue;
        finding.severity = Severity::error;
        finding.summary =
            fmt::format("torch {} is a CPU build, and {} needs CUDA", environment.torch->version.str(), name);
    }
    return finding;
}

Finding no_headers_for_triton(const Python& python) {
    return {.code = Code::build_missing_dev,
            .severity = Severity::warning,
            .package = "triton-windows",
            .summary = "Triton will not compile a kernel, since this Python has no include and libs folders",
            .advice = fmt::format("copy both from a whole Python {} into the folder of python.exe; triton-windows' "
                                  "releases have them as a zip",
                                  python.version.series().str())};
}

Finding long_path(const std::string& package, const std::string& path) {
    return {.code = Code::win_long_path,
            .severity = Severity::warning,
            .package = package,
            .summary = fmt::format("a path of {} has {} characters, and Python and pip can open only {}", package,
                                   windows_length(path), longest_windows_path),
            .evidence = {path},
            .advice = "move the environment to a shorter path, or as an administrator allow long ones",
            .remedies = {remedy::run(Command::Tool::program,
                                     {"reg", "add", R"(HKLM\SYSTEM\CurrentControlSet\Control\FileSystem)", "/v",
                                      "LongPathsEnabled", "/t", "REG_DWORD", "/d", "1", "/f"})}};
}

}  // namespace

std::pair<std::string, Remedies> newer_visual_cxx(const std::string& dll, const Environment& environment) {
    if (dll.empty() || text::contains(text::lower(dll), "/system32/")) {
        return {"install the current Visual C++ Redistributable; it is also at aka.ms/vs/17/release/vc_redist.x64.exe",
                {remedy::run(Command::Tool::program, {"winget", "install", "Microsoft.VCRedist.2015+.x64"})}};
    }
    const auto& python = environment.python;
    if (python && python->kind == Python::Kind::conda && text::parent_path(dll) == python->prefix)
        return {"update conda's copy", {remedy::run(Command::Tool::conda_add, {"vc14_runtime>=14.40"})}};
    return {"rename that copy, so that the one of the current Visual C++ Redistributable loads", {}};
}

Findings check_windows(const Environment& environment, const Findings& known, const Catalog& catalog) {
    Findings findings;
    if (!environment.is_windows()) return findings;
    const auto& torch = environment.torch;
    if (torch && torch->cuda.is_absent() && torch->other_device() == "cpu" && environment.driver &&
        !has_code(known, Code::torch_no_cuda))
        findings.push_back(cpu_torch_beside_gpu(environment, catalog));
    if (environment.python && environment.python->lacks_headers && environment.installed_version("triton-windows"))
        findings.push_back(no_headers_for_triton(*environment.python));
    if (!environment.old_visual_cxx.empty() && !has_code(known, Code::win_dll_load)) {
        auto [advice, remedies] = newer_visual_cxx(environment.old_visual_cxx, environment);
        findings.push_back(
            {.code = Code::win_dll_load,
             .severity = Severity::warning,
             .summary = "the Visual C++ runtime is older than 14.40, with which newer libraries can crash",
             .evidence = {environment.old_visual_cxx + " is the one that loads"},
             .advice = advice,
             .remedies = remedies});
    }
    for (const auto& [package, path] : environment.long_paths) findings.push_back(long_path(package, path));
    return findings;
}

}  // namespace fa_doctor::diagnose
