#include "fa_doctor/probe/machine.hpp"

#include "fa_doctor/binary/pe.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/library_builds.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/probe/damage.hpp"
#include "fa_doctor/probe/extensions.hpp"
#include "fa_doctor/probe/gpus.hpp"
#include "fa_doctor/probe/host.hpp"
#include "fa_doctor/probe/leftovers.hpp"
#include "fa_doctor/probe/limits.hpp"
#include "fa_doctor/probe/package_source.hpp"
#include "fa_doctor/probe/python_source.hpp"
#include "fa_doctor/probe/shadows.hpp"
#include "fa_doctor/probe/toolchain.hpp"
#include "fa_doctor/probe/training_stack.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {
namespace {

Strings modules_to_locate(const Strings& packages, const Catalog& catalog) {
    auto modules = catalog.packages.top_modules();
    modules.emplace_back("torch");
    for (const auto* spec : catalog.packages.mentioning("[[limited_by]]")) {
        for (const auto& rule : spec->limits) {
            for (const auto& user : rule.required_by)
                add_once(modules, std::string(text::before(rule.files_of(user).at(0), "/")));
        }
    }
    for (const auto& name : packages) add_once(modules, text::replace_all(name, "-", "_"));
    return modules;
}

std::string build_label_of(const Distribution& distribution, const Catalog& catalog) {
    auto version = distribution.version();
    const auto* spec = catalog.packages.find(distribution.metadata.name);
    if (version.local().empty() && spec != nullptr && !spec->build_label_file.empty()) {
        const auto code = sys::read_file(fs::path(distribution.root) / spec->build_label_file).value_or("");
        version = Version::parse(assigned_value(code, "__version__")).value_or(version);
    }
    if (version.local().empty()) {
        if (const auto wheel = WheelName::parse(url::file_name(distribution.direct_url()))) version = wheel->version;
    }
    return std::string(version.local());
}

}  // namespace

Machine::Machine(const std::string& stated_python, const Depth& depth, const Catalog& catalog) {
    const auto choice = choose_interpreter(stated_python);
    std::optional<sys::Child> python;
    if (choice) python.emplace(describe_command(*choice, modules_to_locate(depth.packages, catalog)));
    GpuProbe gpus;
    std::optional<ToolchainProbe> toolchain;
    if (depth.toolchain && !sys::on_windows) toolchain.emplace();

    environment.node = sys::host_name();
    environment.platform = (sys::on_windows ? "win_" : "linux_") + sys::cpu_architecture();
    environment.host = probe_host();
    if (python) {
        head_start_ = HeadStart(*choice, depth.binaries, catalog);
        const auto outcome = python->wait();
        interpreter = read_description(outcome.out, *choice);
        if (!interpreter) {
            environment.problems.push_back(
                {.subject = broken_python,
                 .detail = choice->path + " " + (outcome.ok() ? "did not answer as Python 3 does" : outcome.describe()),
                 .timed_out = outcome.timed_out});
        }
    } else {
        environment.python = Fact<Python>::absent();
    }
    gpus.finish(environment, catalog);
    if (interpreter) read_python_environment(depth, catalog);
    auto damage = interpreter && depth.binaries ? start_damage_check(depth, catalog) : DamageCheck();
    if (!environment.glibc) probe_c_library(environment);
    if (toolchain) toolchain->finish(environment, interpreter, catalog);
    if (damage.valid()) {
        examine_packages(depth, catalog);
        environment.damage = damage.get();
        environment.long_paths = find_long_paths(distributions, environment);
    }

    const std::pair<const char*, bool> known[] = {{"platform", true},
                                                  {"glibc", !environment.glibc.is_unknown()},
                                                  {"python", !environment.python.is_unknown()},
                                                  {"torch", !environment.torch.is_unknown()},
                                                  {"torch_cuda", bool(environment.torch)},
                                                  {"cxx11_abi", environment.torch && environment.torch->cxx11_abi},
                                                  {"nvcc", !environment.nvcc.is_unknown()},
                                                  {"driver", !environment.driver.is_unknown()},
                                                  {"gpus", environment.gpus.has_value()}};
    for (const auto& [fact, is_known] : known) {
        if (is_known) environment.origin.emplace(fact, "probed");
    }
}

Machine::Machine(const Machine& real, const Strings& sites, const std::string& view, const Depth& depth,
                 const Catalog& catalog)
    : interpreter(real.interpreter) {
    const auto& known = real.environment;
    environment = {.node = known.node,
                   .platform = known.platform,
                   .glibc = known.glibc,
                   .musl = known.musl,
                   .nvcc = known.nvcc,
                   .driver = known.driver,
                   .gpus = known.gpus,
                   .gpu_faults = known.gpu_faults,
                   .host = known.host,
                   .toolchain = known.toolchain,
                   .origin = known.origin};
    const auto is_site = [&](const std::string& folder) { return has(sites, sys::real_path(folder)); };
    auto& path = interpreter->path;
    const auto place = path.insert(std::ranges::find_if(path, is_site), view);
    path.erase(std::remove_if(place, path.end(), is_site), path.end());
    interpreter->python.site_packages = view;
    for (const auto& module : modules_to_locate(depth.packages, catalog)) {
        auto& file = interpreter->modules[module];
        const bool is_elsewhere = !file.empty() && std::ranges::none_of(sites, [&](const std::string& site) {
            return text::is_inside(sys::real_path(fs::path(file).parent_path()), site);
        });
        if (auto staged = module_file_in(view, module, *interpreter); !staged.empty() || !is_elsewhere)
            file = std::move(staged);
    }
    read_python_environment(depth, catalog);
    environment.unfinished_install.clear();
    auto damage = start_damage_check(depth, catalog);
    examine_packages(depth, catalog);
    environment.damage = damage.get();
}

void Machine::read_python_environment(const Depth& depth, const Catalog& catalog) {
    distributions = list_distributions(interpreter->path);
    interpreter->python.has_pip = find_distribution(distributions, "pip") != nullptr;
    environment.python = interpreter->python;
    if (interpreter->glibc) environment.glibc = *interpreter->glibc;
    environment.installed.emplace();
    for (const auto& each : distributions) environment.installed->emplace(each.metadata.name, each.metadata.version);

    if (const auto folder = interpreter->package_folder("torch"); folder.empty()) {
        environment.torch = Fact<Torch>::absent();
    } else if (auto torch = head_start_.torch_in(folder, *interpreter, catalog)) {
        if (!torch->cxx11_abi) {
            torch->cxx11_abi = catalog.torch
                                   .derive(torch->version, torch->cuda ? std::optional(*torch->cuda) : std::nullopt,
                                           environment.platform)
                                   .cxx11_abi;
            if (torch->cxx11_abi) environment.origin["cxx11_abi"] = "derived";
        }
        environment.torch = std::move(*torch);
    } else {
        environment.problems.push_back({broken_torch, folder + " has no readable version.py"});
    }
    environment.host->python_path = interpreter->python_path;
    Strings sites;
    std::ranges::copy_if(interpreter->site_folders, std::back_inserter(sites), [&](const std::string& site) {
        return has(interpreter->path, site) && text::is_inside(site, interpreter->python.prefix);
    });
    environment.leftovers = find_leftovers(sites, distributions);
    find_torch_shadows();
    read_dependencies(depth, catalog);
    auto folders = interpreter->site_folders;
    folders.push_back(interpreter->user_site);
    for (const fs::path folder : folders) {
        if (!folder.empty() && sys::exists(folder / journal_folder_name)) {
            environment.unfinished_install = folder / journal_folder_name;
        }
    }
}

void Machine::read_dependencies(const Depth& depth, const Catalog& catalog) {
    needs = dependencies_among(visible_metadata(distributions), environment.marker_values());
    environment.torch_needs = dependencies_below("torch", needs);
    if (depth.binaries) append(needs, limits_on_numpy(needs, distributions, environment));
    environment.dependencies = needs_that_matter(needs, depth.packages, distributions, environment, catalog);
    append(environment.dependencies, limits_in_code(distributions, *interpreter, environment, catalog));
    for (const auto& dependency : environment.dependencies) {
        for (const auto& name :
             environment.is_met(dependency) ? Strings() : Strings{dependency.package, dependency.required_by}) {
            const auto* distribution = find_distribution(distributions, name);
            if (distribution != nullptr) note_source(*distribution, environment, catalog);
        }
    }
}

bool Machine::is_suspect(const Distribution& distribution, const Catalog& catalog) const {
    const auto& name = distribution.metadata.name;
    const auto refuses_torch = [&](const Dependency& dependency) {
        return dependency.package == "torch" && dependency.required_by == name && !environment.is_met(dependency);
    };
    if (!environment.torch) return false;
    if (std::ranges::any_of(environment.dependencies, refuses_torch)) return true;
    const auto* spec = catalog.packages.find(name);
    if (spec == nullptr) return false;
    if (match::unmatched_leader(*spec, distribution.version(), environment)) return true;
    if (spec->build_label_file.empty() || !environment.has_cuda_torch()) return false;
    const auto label = BuildLabel::parse(build_label_of(distribution, catalog));
    return label.cuda() && *label.cuda() != *environment.torch->cuda;
}

void Machine::find_torch_shadows() {
    const auto* installed = find_distribution(distributions, "torch");
    if (installed == nullptr) return;
    const auto root = installed->is_editable() && environment.torch
                          ? fs::path(environment.torch->location).parent_path().string()
                          : installed->root;
    append(environment.shadows, find_earlier_copies("torch", {"torch"}, root, *interpreter));
    append(environment.shadows, find_other_metadata("torch", distributions, *interpreter));
}

TorchProcess* Machine::process() {
    if (!process_) {
        process_.emplace();
        try {
            if (interpreter && (environment.glibc || sys::on_windows)) {
                *process_ = head_start_.take_process(TorchStart(*interpreter, environment.torch));
            }
        } catch (const Malformed& cause) {
            environment.problems.push_back({interpreter->binary, std::string("cannot be modelled: ") + cause.what()});
        }
        if (*process_ && environment.torch) environment.torch->failure = (*process_)->torch_failure();
        if (*process_)
            environment.old_visual_cxx =
                (*process_)->loader().loaded_without("msvcp140.dll", binary::runtime_for_new_mutexes);
    }
    return process_->get();
}

void Machine::add_examined(const Distribution& distribution, Package package, const Catalog& catalog) {
    const auto& name = distribution.metadata.name;
    for (const auto& need :
         environment.missing_needs(match::with_all_needs(distribution.metadata, "", environment, catalog))) {
        package.missing_needs.push_back(need.str());
    }
    note_source(distribution, environment, catalog);
    package.build_label = build_label_of(distribution, catalog);
    const auto* spec = catalog.packages.find(name, package.version);
    mark_unused_variants(package.libraries, environment.torch, [&](const LibraryReport& library) {
        return !library.required || (spec != nullptr && spec->has_several_builds_of(library.path));
    });
    environment.packages[name] = std::move(package);
}

/// It stats thousands of files, so it gets a thread. Without one, it runs when its result is wanted.
Machine::DamageCheck Machine::start_damage_check(const Depth& depth, const Catalog& catalog) const {
    return std::async(std::launch::async | std::launch::deferred, [&] {
        return find_damage(distributions, needs, environment.torch_needs, depth.packages,
                           depth.all_extensions ? Files::all : Files::loadable, catalog);
    });
}

void Machine::examine_packages(const Depth& depth, const Catalog& catalog) {
    const auto& named = depth.packages;
    auto* model = process();
    const auto is_wanted = [&](const std::string& name) {
        return has(named, name) || environment.installed->contains(name);
    };
    for (const auto& distribution : distributions) {
        const auto& name = distribution.metadata.name;
        const bool is_asked_for = has(named, name) || catalog.packages.is_always_checked(name);
        const bool chosen = is_asked_for || (depth.all_extensions && catalog.packages.has_wheels(name)) ||
                            (depth.suspects && is_suspect(distribution, catalog));
        if ((!chosen && !depth.all_extensions) || environment.packages.contains(name)) continue;
        // These load their libraries in ways of their own, which their probes model.
        if (name == "torch" || catalog.packages.whole_of(name) == TransformerEngine::parts().front()) {
            if (is_asked_for) {
                environment.packages[name] = {distribution.version(), distribution.installer(), distribution.root};
            }
        } else if (auto package = examine_distribution(distribution, *interpreter, model,
                                                       chosen ? Selection::any : Selection::only_torch_extensions,
                                                       environment.shadows, catalog)) {
            add_examined(distribution, std::move(*package), catalog);
        }
    }
    for (const auto& [name, package] : environment.packages) {
        if (name != "torch") append(environment.shadows, find_other_metadata(name, distributions, *interpreter));
    }
    if (const auto& spec = catalog.packages.default_package(); !environment.installed->contains(spec.name)) {
        // A copy with no metadata would hide the one that `install` brings.
        append(environment.shadows,
               find_earlier_copies(spec.name, {spec.top_module()}, interpreter->python.site_packages, *interpreter));
    }
    if (is_wanted("deepspeed")) environment.deepspeed = probe_deepspeed(*interpreter, environment);
    if (std::ranges::any_of(TransformerEngine::parts(), is_wanted)) {
        environment.transformer_engine = probe_transformer_engine(*interpreter, distributions, environment, model);
    }
}

}  // namespace fa_doctor::probe
