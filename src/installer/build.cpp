#include "fa_doctor/installer/build.hpp"

#include <fmt/core.h>

#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/probe/stated.hpp"
#include "fa_doctor/probe/toolchain.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/memory_file.hpp"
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

void add_to_list(sys::Invocation& command, const char* variable, const std::string& folder, bool is_first) {
    auto& list = command.variables[variable];
    const auto rest = list.value_or(sys::variable_text(variable));
    list = rest.empty() ? folder : is_first ? folder + sys::list_separator + rest : rest + sys::list_separator + folder;
}

/// At the end, so that the build finds the nvcc and the compiler that were checked.
void add_to_path(sys::Invocation& command, const std::string& folder) { add_to_list(command, "PATH", folder, false); }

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
    sys::make_executable(folder + "/" + name);
    command.variables["CXX"] = name;
    add_to_path(command, folder);
}

/// Its own folder keeps the toolkit's packages from moving torch's. The libraries and their headers are torch's.
void borrow_toolkit(sys::Invocation& command, const Environment& environment, Installer& installer,
                    const fs::path& scratch) {
    const auto cuda = *environment.torch->cuda;
    sys::log_info(fmt::format("Borrowing the CUDA {} toolkit from PyPI", cuda.str()));
    installer.install_tools({fmt::format("cuda-toolkit[nvcc,cccl,crt,nvvm,cudart]=={}.*", cuda.str())},
                            scratch / "toolkit");
    const auto below_site = fmt::format("nvidia/cu{}", cuda.major);
    const auto home = scratch / "toolkit" / below_site;
    const auto torchs = fs::path(environment.torch->location).parent_path() / below_site;
    // Wheels cannot hold the links by which a linker finds a library.
    for (const auto& folder : {home, torchs}) {
        for (const fs::path library : sys::expand(folder / "lib/lib*.so.*")) {
            const auto link = home / "lib" / (std::string(text::before(library.filename().string(), ".so.")) + ".so");
            if (!sys::exists(link)) sys::make_alias(library, link);
        }
    }
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"}) command.variables[name] = home;
    command.variables["CUDACXX"] = home / "bin/nvcc";
    add_to_list(command, "PATH", home / "bin", true);
    add_to_list(command, "LIBRARY_PATH", home / "lib", true);
    add_to_list(command, "CPLUS_INCLUDE_PATH", torchs / "include", false);
}

/// What the build needs, and the environment lacks or has in another version.
Strings tools_to_lend(const SourceTree& source, const plan::SourceBuild& build, const Environment& environment,
                      const Catalog& catalog) {
    auto lines = source.build_requirements;
    append(lines, build.absent_tools);
    lines.emplace_back("setuptools>=65.4");  // the first to read DIST_EXTRA_CONFIG, and able to make an editable wheel
    if (environment.torch && environment.torch->version < Version("2.3"))
        lines.emplace_back("setuptools<70");  // torch takes `packaging` from it
    std::map<std::string, Requirement> needs;
    for (const auto& need : Metadata{.requirements = lines}.needs(environment.marker_values())) {
        const auto [known, is_new] = needs.emplace(need.name, need);
        if (!is_new && known->second.specifier.overlaps(need.specifier))
            known->second.specifier = known->second.specifier & need.specifier;
    }
    Strings tools;
    for (auto [name, need] : needs) {
        const auto present = environment.installed_version(name);
        // A module must be compiled against the NumPy that it will run with.
        const bool is_there = present && (name == "numpy" || need.specifier.contains(*present));
        const bool is_on_path = name == "ninja" && !has(build.absent_tools, name);
        need.marker.clear();
        if (!is_there && !is_on_path && !plan::is_served(name, catalog)) tools.push_back(need.str());
    }
    return tools;
}

class Builder {
public:
    Builder(const plan::RequestItem& item, const Environment& environment, Installer& installer, const Catalog& catalog)
        : item_(item),
          environment_(environment),
          installer_(installer),
          catalog_(catalog),
          source_(item.source.value_or(SourceTree())),
          written_(plan::source_to_build(item, environment, catalog)),
          build_(plan::plan_source_build(item.package(), environment, catalog, source_)) {}

    /// Tells one build from another.
    std::string key() const {
        Strings parts{item_.package(),
                      written_,
                      plan::build_name(environment_),
                      environment_.python->abi().tag(),
                      sys::glibc_version(),
                      sys::variable_text("TORCH_CUDA_ARCH_LIST")};
        if (environment_.torch)
            append(parts, {environment_.torch->version.str(), environment_.torch->cxx11_abi == true ? "cxx11" : ""});
        for (const auto& variable : build_.variables)
            parts.push_back(variable.name == "MAX_JOBS" ? "" : variable.name + "=" + variable.value.text);
        append(parts, item_.config_settings);
        return sys::sha256_of_text(text::join(parts, "\n")).substr(0, 8);
    }

    std::string run(const std::string& folder, const std::string& view, bool keeps_arch_list) {
        // Beside the build's folder, since programs are run from here, which a temporary folder often forbids.
        const sys::ScratchFolder scratch(text::parent_path(sys::absolute_path(folder)));
        const sys::MemoryFile listed((!item_.source ? written_ : installer_.address_for_installer(source_.address)) +
                                     hash_options(item_.hashes));
        auto command = backend_command(listed.path(), folder);
        if (!view.empty()) add_to_list(command, "PYTHONPATH", view, true);
        lend_tools(command, scratch.path());
        for (const auto& [name, value, how] : build_.variables) {
            if (!keeps_arch_list || name != "TORCH_CUDA_ARCH_LIST") command.variables[name] = value.text;
        }
        command.variables["PYTHONDONTWRITEBYTECODE"] = "1";
        const sys::ScratchFolder output(sys::temporary_folder());
        if (sys::is_folder(written_) && !item_.is_editable) build_outside_source(command, output.path());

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
        sys::log_info(fmt::format("Building {} with MAX_JOBS={}; the log is {}",
                                  source_.is_from_index ? item_.requirement.str() : written_, build_.jobs, log_path));
        run_installer(command, "the build of " + item_.package() + " failed, and its log is " + log_path);
        const auto wheels = sys::expand(folder + "/*.whl");
        if (wheels.size() != 1)
            throw Error(Exit::failed, "installer", "the build left no wheel; its log is " + log_path);
        return wheels.front();
    }

private:
    sys::Invocation backend_command(const std::string& requirements_file, const std::string& folder) const {
        if (item_.is_editable) {
            Strings arguments{written_, folder, source_.backend};
            append(arguments, source_.backend_path);
            auto command = probe::python_script(environment_.python->executable, "build_editable.py", arguments);
            command.time_limit = 0;
            return command;
        }
        // Without --use-pep517, older pips let setup.py fetch its setup_requires into the source folder.
        Strings arguments{"wheel",     "--verbose",      "--use-pep517",      "--no-build-isolation",
                          "--no-deps", "--no-cache-dir", "--no-binary=:all:", "--wheel-dir",
                          folder,      "--requirement",  requirements_file};
        for (const auto& setting : item_.config_settings) arguments.push_back("--config-settings=" + setting);
        return installer_.pip_command(arguments);
    }

    void lend_tools(sys::Invocation& command, const std::string& scratch) const {
        const auto folder = scratch + "/tools";
        sys::make_folders(folder);
        if (const auto tools = tools_to_lend(source_, build_, environment_, catalog_); !tools.empty())
            installer_.install_tools(tools, folder);
        add_to_list(command, "PYTHONPATH", folder, true);
        add_to_path(command, folder + "/bin");
        const auto toolchain = environment_.toolchain.value_or(Toolchain());
        if (toolchain.ninja.empty() && !toolchain.ninja_off_path.empty())
            add_to_path(command, text::parent_path(toolchain.ninja_off_path));
        if (build_.borrows_toolkit) borrow_toolkit(command, environment_, installer_, scratch);
        if (build_.cxx_standard) force_cxx_standard(command, *build_.cxx_standard, scratch);
    }

    const plan::RequestItem& item_;
    const Environment& environment_;
    Installer& installer_;
    const Catalog& catalog_;
    SourceTree source_;
    std::string written_;  // a requirement, a path or a URL
    plan::SourceBuild build_;
};

}  // namespace

void build_outside_source(sys::Invocation& command, const std::string& output) {
    const auto settings = output + "/setuptools.cfg";
    sys::write_atomically(settings, fmt::format("[build]\nbuild_base = {0}/build\n[egg_info]\negg_base = {0}\n",
                                                text::replace_all(output, "%", "%%")));
    command.variables["DIST_EXTRA_CONFIG"] = settings;
}

Wheel build_and_keep(const plan::RequestItem& item, Environment environment, Installer& installer,
                     const BuildPlaces& places, const Catalog& catalog) {
    const auto arch_list = environment.capabilities().empty() ? sys::variable_text("TORCH_CUDA_ARCH_LIST") : "";
    if (!arch_list.empty() && text::is_digit(arch_list.front()))
        probe::apply_stated({.gpus = {arch_list}}, environment, catalog);
    Builder builder(item, environment, installer, catalog);
    const auto builds = places.cache_folder + "/builds/";
    const bool may_reuse =
        item.source && item.source->is_immutable && !item.avoids_cache && !installer.network().no_cache;
    const auto kept = may_reuse ? sys::expand(builds + "*-" + builder.key() + "/*.whl") : Strings();
    const auto path = kept.empty() ? builder.run(fmt::format("{}{}-{}", builds, sys::unix_time(), builder.key()),
                                                 places.view, !arch_list.empty())
                                   : kept.back();
    sys::log_info((kept.empty() ? "The wheel is kept as " : "Taking the earlier build ") + path);
    return {.name = WheelName::parse(text::file_name(path)).value(),
            .release = catalog.publishers.make_release(text::parent_path(path)),
            .listed_url = url::from_path(path)};
}

}  // namespace fa_doctor::installer
