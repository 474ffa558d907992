#include "fa_doctor/commands/arguments.hpp"
#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/pipeline.hpp"
#include "fa_doctor/commands/project.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/torch_choice.hpp"

namespace fa_doctor::commands {
namespace {

PrintedPlan printed_plan_of(const Progress& progress, SnippetFormat format, Pipeline& pipeline,
                            const Catalog& catalog) {
    const auto& [request, selection, changes, findings, lacks_package] = progress.resolved;
    const auto& network = pipeline.network();
    PrintedPlan printed{.pins = plan::pins_of(selection, catalog),
                        .options = plan::index_options_of(selection),
                        .takes_first_index = pipeline.source_options().takes_first_index,
                        .resolution = changes.value_or(Resolution())};
    const auto needs_resolution = [&](const std::string& what) {
        if (!changes)
            throw Error(Exit::failed, network.offline ? "offline" : "network",
                        what + " needs the package index, which could not be asked");
    };
    if (format == SnippetFormat::pylock) needs_resolution("--format pylock");
    for (auto& package : printed.resolution.packages) {
        for (auto& file : package.files) file.url = network.sources_for(file.url).front();
    }
    auto& notes = printed.notes;
    if (const auto& torch = selection.nodes.front().torch;
        torch && std::ranges::count(printed.pins, "torch", &plan::RequestItem::package) == 0)
        notes.push_back("They are for torch " + torch->version.str() + ", which no index has: keep the installed one.");
    if (request.lists_every_hash && format != SnippetFormat::pylock)
        notes.emplace_back("The hashes of your files are not repeated here.");
    if (!request.constraints.empty() && format != SnippetFormat::pylock)
        notes.emplace_back("Your constraints on other packages are not repeated here.");
    for (auto& pin : printed.pins) {
        auto& address = pin.requirement.url;
        // A requirements file cannot say which index a package comes from, but it can name the file.
        const bool is_tied =
            (!pin.index.empty() && index::torch_backend_of(pin.index).empty()) || printed.takes_first_index;
        if (format == SnippetFormat::requirements && is_tied && address.empty() && pin.torch_backend.empty()) {
            needs_resolution("a requirements file with the project's indexes");
            if (const auto* package = changes->find(pin.package())) address = package->best_file().url;
            pin.requirement.specifier = {};
        }
        if (!address.empty()) address = network.sources_for(address).front();
        if (pin.torch_backend.empty()) continue;
        const auto page = request.page_of(pin);
        printed.torch_index = network.sources_for_list(page.substr(0, page.size() - pin.package().size() - 2)).front();
    }
    if (format == SnippetFormat::requirements && printed.takes_first_index) {
        // Without uv's rule, a public package could displace a dependency on one of those indexes.
        for (const auto& package : printed.resolution.packages) {
            if (plan::item_of(selection, package.name) == nullptr)
                printed.pins.push_back({.requirement = {.name = package.name, .url = package.best_file().url}});
        }
    }
    return printed;
}

}  // namespace

void run(const PlanRequest& options, const Catalog& catalog, Result& result) {
    using Purpose = PipelineOptions::Purpose;
    result.snippet_format = options.format;
    const auto given = or_default_package(options.requirements, catalog);
    auto network = options.network;
    if (network.offline && !given.exclude_newer.empty())
        throw usage_error("--exclude-newer needs the index's upload times, and --offline forbids asking for them");
    // A plan can do without the network, so it does not wait long for it.
    if (!std::exchange(network.retries_were_given, true)) network.retries = 1;
    auto list = read_arguments(given, options.machine, options.wheels, network, catalog);
    auto machines = machines_to_plan_for(options.machine, catalog);
    result.nodes = machines.nodes;
    const auto& environment = machines.nodes.front();
    const bool prints_pins = options.format != SnippetFormat::none;
    Pipeline pipeline(machines, std::move(list),
                      {.purpose = prints_pins ? Purpose::pins : Purpose::print,
                       .machine = options.machine,
                       .wheels = options.wheels,
                       .network = network},
                      catalog);

    auto request = pipeline.request();
    for (auto& item : request.packages) {
        // A file of pins is for a new environment too, so it needs a wheel even of what is installed here.
        if (!prints_pins) item.compile = std::max(item.compile, plan::Compile::if_no_wheel_fits);
        if (prints_pins && item.package() != "torch" &&
            (plan::is_served(item.package(), catalog) || options.format == SnippetFormat::pylock))
            item.reinstall = plan::Reinstall::always;
    }
    if (options.format == SnippetFormat::pylock && environment.torch && request.find("torch") == nullptr) {
        if (auto present = plan::pin_of_present_torch(environment, catalog))
            request.add({.requirement = present->requirement,
                         .why = "it is installed",
                         .reinstall = plan::Reinstall::always,
                         .torch_backend = present->torch_backend});
    }
    const Selector selector{.policy = plan::TorchPolicy::may_change};
    Project project(pipeline, catalog);
    auto progress = pipeline.plan(project.first_request(request, selector), selector);
    project.annotate(progress);
    pipeline.report(progress, result);
    if (result.exit != Exit::ok) return;
    if (prints_pins) result.printed_plan = printed_plan_of(progress, options.format, pipeline, catalog);
    if (progress.kind != PlanEnding::Kind::planned) return;

    // torch is pinned, since `install` may run where the GPUs and the driver of this plan are out of sight. Where the
    // installed torch is another build of that version, the pin alone would leave it in place.
    const auto& selection = progress.resolved.selection;
    const auto* torch = selection.torch ? &*selection.torch : nullptr;
    auto words =
        install_words(given, torch != nullptr && plan::is_met_by_present_torch(torch->item, environment), torch);
    if (!std::ranges::all_of(selection.builds, [](const auto& each) { return each.source.has_value(); }))
        words.emplace_back("--from-source");
    std::get<PlanEnding>(result.ending).next = make_command(Command::Tool::doctor, words);
}

}  // namespace fa_doctor::commands
