#include <fmt/core.h>

#include "fa_doctor/commands/arguments.hpp"
#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/commands/project.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/transaction/execute.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

constexpr size_t downloads_at_once = 8;
constexpr uint64_t largest_side_by_side = 20'000'000;  // a larger file gets several connections, and a progress bar

/// An error for each package that `install --offline` could not take from a folder of wheels.
Findings check_bundle(const resolve::Resolved& resolved) {
    Findings findings;
    for (const auto& item : resolved.selection.builds)
        findings.push_back(diagnose::not_for_a_bundle(item.package(), "would have to be compiled"));
    for (const auto& package : resolved.changes->packages) {
        if (!package.best_file().is_wheel())
            findings.push_back(diagnose::not_for_a_bundle(package.name, "has no wheel"));
        if (package.source != LockedPackage::Source::index &&
            plan::item_of(resolved.selection, package.name) == nullptr)
            findings.push_back(diagnose::not_for_a_bundle(package.name, "is required by its URL"));
    }
    return findings;
}

/// The options that name or describe the machine, but for --python and --gpu, which every printed command repeats.
Strings machine_words(const MachineOptions& machine) {
    const auto& facts = machine.stated;
    const std::pair<const char*, const std::string&> stated[] = {{"--python-version", facts.python_version},
                                                                 {"--torch", facts.torch},
                                                                 {"--torch-cuda", facts.torch_cuda},
                                                                 {"--cxx11-abi", facts.cxx11_abi},
                                                                 {"--driver", facts.driver},
                                                                 {"--nvcc", facts.nvcc},
                                                                 {"--glibc", facts.glibc},
                                                                 {"--platform", facts.platform}};
    Strings words;
    for (const auto& file : machine.env_files) append(words, {"--env", file});
    for (const auto& [option, value] : stated) {
        if (!value.empty()) append(words, {option, value});
    }
    return words;
}

/// Returns false where a selected wheel is refused, so that the next plan takes another.
bool save_packages(Progress& progress, const std::string& folder, Pipeline& pipeline, const Catalog& catalog,
                   Result& result) {
    const auto& [request, selection, changes, findings, lacks_package] = progress.resolved;
    std::map<std::string, net::StoredFile> files;
    Strings selected;
    for (const auto& [item, choice] : selection.wheels) {
        const auto& verified =
            pipeline.verifier().verify(choice.chosen->wheel, item.wheel.has_value(), selection.nodes.front(), nullptr);
        if (!verified.passes()) return false;
        append(progress.findings, verified.findings);
        files[item.package()] = *verified.file;
        selected.push_back(item.package());
    }
    index::verify_bundles(pipeline.source_options().find_links, selected, catalog);
    std::vector<Wheel> small;
    for (const auto& package : changes->packages) {
        const auto& file = package.best_file();
        const Wheel wheel{.name = WheelName::parse(url::file_name(file.url)).value(),
                          .release = catalog.publishers.make_release(url::origin(file.url)),
                          .listed_url = file.url,
                          .size = file.size,
                          .sha256 = file.sha256};
        if (!files.try_emplace(package.name).second) continue;
        file.size > largest_side_by_side ? void(files[package.name] = net::download(pipeline.network(), wheel))
                                         : small.push_back(wheel);
    }
    sys::on_threads(small.size(), downloads_at_once, [&](size_t index) {
        files.at(small[index].name.package()) = net::download(pipeline.network(), small[index]);
    });
    for (const auto& [name, file] : files) transaction::require_listed_hash(file, request.hashes_of(name));
    for (const auto& step : progress.plan.steps)
        result.files->push_back(index::add_to_bundle(folder, files.at(step.package)));
    return true;
}

}  // namespace

void run(const DownloadRequest& options, const Catalog& catalog, Result& result) {
    result.files.emplace();
    const auto folder = sys::absolute_path(options.folder);
    if (sys::exists(folder) && !sys::is_folder(folder))
        throw input_error(fmt::format("-d {}: this is not a folder", options.folder));
    const index::Checksums existing(folder);  // throws now, not after the download, if the file is damaged
    const auto given = or_default_package(options.requirements, catalog);
    auto network = options.network;
    auto list = read_arguments(given, options.machine, options.wheels, network, catalog);
    auto machines = machines_to_plan_for(options.machine, catalog);
    result.nodes = machines.nodes;
    const auto& environment = machines.nodes.front();
    Pipeline pipeline(machines, std::move(list),
                      {.purpose = PipelineOptions::Purpose::bundle,
                       .machine = options.machine,
                       .wheels = options.wheels,
                       .network = network},
                      catalog);

    // The bundle is to hold each package that is named, whether or not it is installed.
    auto request = pipeline.request();
    // A project is built where it is installed, so the bundle holds its build backend in its place.
    if (std::erase_if(request.packages, [](const auto& each) { return each.is_project && each.locked; }) > 0) {
        for (const auto& listed : pipeline.list().build_requirements) {
            if (marker_holds(listed.requirement.marker, environment.marker_values()))
                request.add({.requirement = {.name = listed.requirement.name,
                                             .extras = listed.requirement.extras,
                                             .specifier = listed.requirement.specifier},
                             .why = "the project's build needs it",
                             .is_direct = true});
        }
    }
    for (auto& item : request.packages) {
        if (!item.requirement.url.empty() && !item.wheel)
            throw cannot_honour(item.required_by,
                                "a bundle holds only wheels, and " + plan::requirement_text(item) + " is none");
        if (item.package() != "torch") item.reinstall = plan::Reinstall::always;
    }
    const Selector selector{.policy = pipeline.torch_policy(request, given.change_torch)};
    Project project(pipeline, catalog);
    request = project.first_request(request, selector);
    Progress progress;
    do {
        progress = pipeline.plan(request, selector);
        const auto obstacles =
            progress.kind == PlanEnding::Kind::planned ? check_bundle(progress.resolved) : Findings();
        append(progress.findings, obstacles);
        if (!obstacles.empty()) progress.kind = PlanEnding::Kind::refused;
        pipeline.report(progress, result);  // also in case a download fails
    } while (progress.kind == PlanEnding::Kind::planned && !save_packages(progress, folder, pipeline, catalog, result));

    project.annotate(progress);
    pipeline.report(progress, result);
    auto& ending = std::get<PlanEnding>(result.ending);
    const auto& torch = progress.resolved.selection.torch;
    if (progress.kind == PlanEnding::Kind::needs_other_torch) {
        auto words = install_words(given, true);
        words.front() = "download";
        append(words, {"-d", options.folder});
        append(words, machine_words(options.machine));
        ending.next = make_command(Command::Tool::doctor, words);
        if (!options.machine.env_files.empty()) ending.next->leaves_out = {"--python"};  // it is the saved machine's
    } else if (progress.kind == PlanEnding::Kind::planned) {
        const bool needs_leave = torch && pipeline.torch_policy(request, false) == plan::TorchPolicy::keep;
        auto words = install_words(given, needs_leave);
        words.insert(words.begin() + 1, {"--offline", "--find-links", options.folder});
        ending.next = make_command(Command::Tool::doctor_alone, words);
    }
}

}  // namespace fa_doctor::commands
