#include "fa_doctor/installer/build.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "fa_doctor/probe/toolchain.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::installer {
namespace {

/// ninja's "[12/73] /usr/local/cuda/bin/nvcc ... -o x.o", cut down to the count and the output.
std::string progress_in(std::string_view line) {
    line = text::trim(line);
    const auto count = text::before(line, "] ");
    if (!line.starts_with('[') || count.size() > 12 || !text::contains(count, "/")) return "";
    return fmt::format("{}] {}", count, text::file_name(text::before(text::after(line, " -o "), " ")));
}

bool is_source_folder(const std::string& source) { return source.starts_with('/') && sys::is_folder(source); }

/// At the end, so that the build finds the nvcc and the compiler that were checked.
void add_to_path(sys::Invocation& command, const std::string& folder) {
    auto& path = command.variables["PATH"];
    path = path.value_or(sys::variable_text("PATH")) + ":" + folder;
}

/// The last -std wins. nvcc has a variable for last flags; the host compiler has none, and gets a wrapper.
void force_cxx_standard(sys::Invocation& command, int standard, const std::string& scratch) {
    const auto flag = fmt::format("-std=c++{}", standard);
    command.variables["NVCC_APPEND_FLAGS"] =
        std::string(text::trim(sys::variable_text("NVCC_APPEND_FLAGS") + " " + flag));

    const auto compiler = probe::compiler_command();
    // torch tells clang from gcc by the start of the name. It goes by PATH since setuptools splits CXX at blanks.
    const bool is_clang = text::file_name(compiler.back()).starts_with("clang");
    const auto name = fmt::format("{}-as-c++{}", is_clang ? "clang++" : "g++", standard);
    const auto folder = scratch + "/compiler";
    sys::make_folders(folder);
    sys::write_atomically(folder + "/" + name,
                          fmt::format("#!/bin/sh\nexec {} \"$@\" {}\n", text::shell_join(compiler), flag));
    std::filesystem::permissions(folder + "/" + name, std::filesystem::perms::owner_all);
    command.variables["CXX"] = name;
    add_to_path(command, folder);
}

/// pip builds a folder in place. This sends what setuptools writes elsewhere, and keeps old objects out of the wheel.
void build_outside_source(sys::Invocation& command, const std::string& output) {
    const auto settings = output + "/setuptools.cfg";
    sys::write_atomically(settings, fmt::format("[build]\nbuild_base = {0}/build\n[egg_info]\negg_base = {0}\n",
                                                text::replace_all(output, "%", "%%")));
    command.variables["DIST_EXTRA_CONFIG"] = settings;
}

/// pip's command, with the build tools that the environment lacks installed in `scratch`.
sys::Invocation build_command(const std::string& source, const plan::SourceBuild& build, const Environment& environment,
                              Installer& installer, const std::string& folder, const std::string& scratch) {
    const auto tools = scratch + "/tools";
    sys::make_folders(tools);
    auto absent = build.absent_tools;
    const auto setuptools = environment.installed_version("setuptools");
    if (is_source_folder(source) && setuptools && *setuptools < Version("65.4")) {
        absent.emplace_back("setuptools>=65.4");  // the first to read DIST_EXTRA_CONFIG
    }
    if (!absent.empty()) installer.install_tools(absent, tools);

    // Without --use-pep517, older pips let setup.py fetch its setup_requires into the source folder.
    auto command = installer.pip_command({"wheel", "--verbose", "--use-pep517", "--no-build-isolation", "--no-deps",
                                          "--no-cache-dir", "--no-binary=:all:", "--wheel-dir", folder, source});
    auto& python_path = command.variables["PYTHONPATH"];
    python_path = python_path.value_or(sys::variable_text("PYTHONPATH"));
    python_path = *python_path + (python_path->empty() ? "" : ":") + tools;
    for (const auto& variable : build.variables) command.variables[variable.name] = variable.value.text;
    command.variables["PYTHONDONTWRITEBYTECODE"] = "1";
    if (has(absent, "ninja")) {
        add_to_path(command, tools + "/bin");
    } else if (environment.toolchain && environment.toolchain->ninja.empty()) {
        add_to_path(command, text::parent_path(environment.toolchain->ninja_off_path));
    }
    if (build.cxx_standard) force_cxx_standard(command, *build.cxx_standard, scratch);
    return command;
}

std::string build_wheel(const std::string& source, const plan::SourceBuild& build, const Environment& environment,
                        Installer& installer, const std::string& folder, const std::string& view) {
    // Beside the build's folder, since programs are run from here, which a temporary folder often forbids.
    const sys::ScratchFolder scratch(text::parent_path(sys::absolute_path(folder)));
    auto command = build_command(source, build, environment, installer, folder, scratch.path());
    if (auto& path = command.variables["PYTHONPATH"]; !view.empty()) path = view + ":" + *path;
    const sys::ScratchFolder output(sys::temporary_folder());
    if (is_source_folder(source)) build_outside_source(command, output.path());
    sys::make_folders(folder);
    const auto log_path = folder + "/build.log";
    const auto log = sys::File::create(log_path);
    uint64_t logged = 0;
    command.on_line = [&](std::string_view line) {
        const auto entry = url::mask_secrets(line) + "\n";
        log.write_at(std::exchange(logged, logged + entry.size()), entry);
        if (const auto progress = progress_in(line); !progress.empty()) sys::log_info(progress);
        sys::log_debug(line);
    };
    sys::log_info(fmt::format("Building {} with MAX_JOBS={}; the log is {}", source, build.jobs, log_path));
    run_installer(command, "the build failed, and its log is " + log_path);
    const auto wheels = sys::expand(folder + "/*.whl");
    if (wheels.size() != 1) throw Error(Exit::failed, "installer", "the build left no wheel; its log is " + log_path);
    return wheels.front();
}

}  // namespace

Wheel build_and_keep(const std::string& package, const std::string& source, const Environment& environment,
                     Installer& installer, const std::string& cache_folder, const std::string& view,
                     const Catalog& catalog) {
    const auto folder = fmt::format("{}/builds/{}-{}", cache_folder, sys::unix_time(),
                                    sys::sha256_of_text(environment.python->prefix + package).substr(0, 8));
    const auto path = build_wheel(source, plan::plan_source_build(package, environment, catalog), environment,
                                  installer, folder, view);
    sys::log_info("The wheel is kept as " + path);
    return {.name = WheelName::parse(text::file_name(path)).value(),
            .release = catalog.publishers.make_release(folder),
            .listed_url = url::from_path(path)};
}

}  // namespace fa_doctor::installer
