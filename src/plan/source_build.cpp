#include "fa_doctor/plan/source_build.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/plan/packages.hpp"

namespace fa_doctor::plan {
namespace {

std::vector<Series> gpus_of_torch(const Environment& environment) {
    std::vector<Series> gpus;
    if (!environment.torch || !environment.torch->gpu_code) return gpus;
    for (const auto& code : *environment.torch->gpu_code) add_once(gpus, code.capability);
    return gpus;
}

/// The GPUs that a build is for when none is known: all that both torch and the toolkit can serve.
std::vector<Series> default_families(const catalog::BuildRecipe& recipe, const Environment& environment,
                                     const Catalog& catalog) {
    auto families = recipe.families.empty() ? gpus_of_torch(environment) : recipe.families;
    std::erase_if(families, [&](Series gpu) {
        const auto& code = environment.torch->gpu_code;
        return (code && !any_runs_on(*code, gpu)) ||
               (environment.nvcc && catalog.nvidia.gpu_beyond(environment.nvcc->version, {gpu}));
    });
    return families;
}

Strings absent_among(Strings packages, const Environment& environment) {
    std::erase_if(packages, [&](const std::string& name) { return environment.installed_version(name).has_value(); });
    return packages;
}

Strings absent_tools(const Environment& environment) {
    // Setup scripts import these, and a build without isolation brings none of them.
    auto tools = absent_among({"setuptools", "wheel", "packaging", "psutil"}, environment);
    const auto& toolchain = environment.toolchain;
    const bool has_ninja = toolchain ? !toolchain->ninja.empty() || !toolchain->ninja_off_path.empty()
                                     : environment.installed_version("ninja").has_value();
    if (!has_ninja) tools.emplace_back("ninja");
    return tools;
}

/// Where ninja is, or will be once pip has installed it; empty if PATH has it already.
std::string ninja_folder_to_add(const Environment& environment) {
    const auto toolchain = environment.toolchain.value_or(Toolchain());
    if (!toolchain.ninja.empty()) return "";
    if (!toolchain.ninja_off_path.empty()) return text::parent_path(toolchain.ninja_off_path);
    return environment.python && !environment.python->prefix.empty() ? environment.python->prefix + "/bin" : "";
}

}  // namespace

SourceBuild plan_source_build(const std::string& package, const Environment& machine, const Catalog& catalog,
                              const std::optional<SourceTree>& source) {
    const auto tree = source.value_or(SourceTree());
    const auto recipe = diagnose::recipe_of(package, catalog, tree);
    const bool is_cuda = tree.language == SourceTree::Language::cuda;
    SourceBuild build{.borrows_toolkit = is_cuda && diagnose::borrows_toolkit(machine, catalog),
                      .absent_tools = absent_tools(machine)};
    auto environment = machine;
    if (build.borrows_toolkit) environment.nvcc = Toolkit{.version = *machine.torch->cuda};
    if (tree.language != SourceTree::Language::python)
        build.cxx_standard = diagnose::forced_cxx_standard(environment, recipe, catalog);
    if (environment.host) {
        build.jobs =
            std::max<uint64_t>(1, std::min(environment.host->memory / recipe.memory_per_job, environment.host->cores));
    }
    const auto set = [&](const std::string& name, const std::string& value) {
        build.variables.push_back({.name = name, .value = value});
    };

    Strings families;
    Strings capabilities;
    for (const auto gpu : environment.capabilities()) {
        add_once(families, fmt::format("{}0", gpu.major));  // sm_80 serves all of 8.x, and so on
        capabilities.push_back(gpu.str());
    }
    // A setup script that takes its GPUs from a variable may build no kernels at all without it.
    auto named = capabilities;
    for (const auto gpu :
         named.empty() && environment.torch ? default_families(recipe, environment, catalog) : std::vector<Series>()) {
        named.push_back(gpu.str());
    }
    const auto dotted = text::join(named, ";");
    for (const auto& [name, written] : recipe.variables) {
        const auto value = written == "{jobs}"           ? std::to_string(build.jobs)
                           : written == "{gpus}"         ? dotted
                           : written == "{spaced_gpus}"  ? text::join(named, " ")
                           : written == "{dotless_gpus}" ? text::replace_all(dotted, ".", "")
                                                         : written;
        if (!value.empty()) set(name, value);
    }
    set("MAX_JOBS", std::to_string(build.jobs));
    // Many setup scripts leave out their kernels where they see no GPU.
    const bool has_toolkit = environment.nvcc && environment.has_cuda_torch() &&
                             environment.nvcc->version.major == environment.torch->cuda->major;
    if (source && is_cuda && has_toolkit && std::ranges::count(build.variables, "FORCE_CUDA", &Assignment::name) == 0)
        set("FORCE_CUDA", "1");
    if (!capabilities.empty() && !recipe.families_variable.empty())
        set(recipe.families_variable, text::join(families, ";"));
    if (!capabilities.empty() || (source && !dotted.empty())) set("TORCH_CUDA_ARCH_LIST", dotted);
    return build;
}

Command source_build_command(const std::string& package, const std::string& source, const Environment& environment,
                             const Catalog& catalog, const std::optional<SourceTree>& tree) {
    Strings arguments{"--no-build-isolation", "--no-cache-dir", "--no-deps"};
    // Otherwise the installer takes the copy that does not work for the one that was asked for.
    if (environment.installed_version(package)) arguments.emplace_back("--force-reinstall");
    arguments.push_back(source);
    auto command = make_command(Command::Tool::installer_add, arguments);
    command.variables = plan_source_build(package, environment, catalog, tree).variables;
    if (const auto folder = ninja_folder_to_add(environment); !folder.empty()) {
        command.variables.push_back(
            {.name = "PATH", .value = folder, .how = Assignment::How::append});  // last, so nvcc stays the same
    }
    return command;
}

Fix own_build_fix(const Requirement& requirement, const Environment& environment, const Catalog& catalog) {
    Strings words{"install", "--from-source", requirement.str()};
    if (environment.torch && environment.capabilities().empty()) {
        for (const auto gpu : default_families(diagnose::recipe_of(requirement.name, catalog), environment, catalog)) {
            append(words, {"--gpu", gpu.str()});
        }
    }
    auto step = package_step(requirement.name, environment);
    step.action = Step::Action::build;
    step.command = make_command(Command::Tool::doctor, words);
    return {.summary = "compile it against this torch, which can take hours", .steps = {step}};
}

Fix source_build_fix(const Requirement& requirement, const Environment& environment, const Catalog& catalog) {
    const auto& package = requirement.name;
    const auto build = plan_source_build(package, environment, catalog);
    const auto* caveat =
        environment.capabilities().empty() ? "; give --gpu, or it compiles for every architecture" : "";
    // setup.py's own -std comes last on the host compiler's command line, so no variable alone can overrule it.
    if (build.cxx_standard) {
        return {.summary = fmt::format("compile it as C++{}, which can take hours (pip alone cannot){}",
                                       *build.cxx_standard, caveat),
                .steps = own_build_fix(requirement, environment, catalog).steps};
    }
    // Only `install` borrows a toolkit, and adds the needs that the package does not declare.
    if (const auto* spec = catalog.packages.find(package);
        build.borrows_toolkit || (spec != nullptr && !spec->undeclared_needs.empty())) {
        return own_build_fix(requirement, environment, catalog);
    }
    auto needs = build.absent_tools;
    append(needs, absent_among(diagnose::recipe_of(package, catalog).run_time_needs, environment));
    Fix fix{.summary = fmt::format(
                "compile it, which can take hours (`install --from-source` does this and can undo it){}", caveat),
            .steps = addition_steps(needs, environment)};
    auto& step = fix.steps.emplace_back(package_step(package, environment));
    step.action = Step::Action::build;
    step.command = source_build_command(
        package, match::without_clashing_versions(requirement, environment, catalog).str(), environment, catalog);
    return fix;
}

}  // namespace fa_doctor::plan
