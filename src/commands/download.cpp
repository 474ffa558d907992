#include <fmt/core.h>

#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/stacks.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/index/bundle.hpp"
#include "fa_doctor/index/checksums.hpp"
#include "fa_doctor/install/dependencies.hpp"
#include "fa_doctor/install/gathering.hpp"
#include "fa_doctor/install/needed_wheels.hpp"
#include "fa_doctor/install/vetting.hpp"
#include "fa_doctor/plan/next_step.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/sys/sha256.hpp"

namespace fa_doctor::commands {
namespace {

/// This machine's pip, which fetches for any machine.
install::Installer local_installer(const DownloadRequest& request, const install::InstallerSettings& settings,
                                   const Knowledge& knowledge) {
    const probe::Machine here(request.machine.python, {}, knowledge);
    if (!here.environment.python)
        throw Error(Exit::failed, "installer", "fetching dependencies needs a Python with pip on this machine");
    return {*here.environment.python, settings};
}

void add_to_bundle(const std::string& folder, const Strings& paths, Result& result) {
    for (const auto& path : paths) {
        result.files->push_back(index::add_to_bundle(
            folder, {.path = path, .size = sys::status(path).value().size, .sha256 = sys::sha256_of_file(path)}));
    }
}

/// Adds what the wheels need and some node lacks.
void add_dependencies(const std::vector<Metadata>& packages, const std::vector<probe::Distribution>& installed,
                      const Environment& environment, const DownloadRequest& request, const net::Settings& network,
                      const Knowledge& knowledge, Result& result) {
    Strings chosen;
    for (const auto& package : packages) chosen.push_back(package.name);
    const auto lacks_more = [&](const Metadata& package) {
        return std::ranges::any_of(environment.missing_needs(package),
                                   [&](const Requirement& need) { return !has(chosen, need.name); });
    };
    if (std::ranges::none_of(packages, lacks_more)) return;
    index::verify_bundles(request.wheels.sources.find_links, chosen, knowledge);
    const auto installer = local_installer(request, {.network = network, .sources = request.wheels.sources}, knowledge);
    install::WheelSaver saver(installer, environment);
    add_to_bundle(
        sys::absolute_path(request.folder),
        saver.paths_for(install::with_missing_needs(packages, installed, environment, saver.fetcher(), installer)),
        result);
}

/// There is no fa-doctor for Windows, where pip installs from the folder.
Command installing_from(const std::string& folder, Strings words, const Environment& machine) {
    if (!machine.is_windows()) {
        words.insert(words.begin() + 1, {"--offline", "--find-links", folder});
        return make_command(Command::Tool::doctor_alone, words);
    }
    Strings for_pip{"--no-index", "--find-links", folder};
    std::copy_if(words.begin() + 1, words.end(), std::back_inserter(for_pip),
                 [](const std::string& word) { return !word.starts_with("--"); });
    return make_command(Command::Tool::installer_add, for_pip);
}

/// Returns false, with nothing done, for a package that turns out to be an ordinary one.
bool download_one(const DownloadRequest& request, const std::string& folder, const Knowledge& knowledge,
                  Result& result) {
    const auto& arguments = request.wanted.arguments;
    const auto query = make_query(arguments.empty() ? "" : arguments.front(), request.wheels, knowledge);
    auto machines = find_machines(request.machine, {.packages = {query.package()}}, knowledge);
    const auto& nodes = result.nodes = std::move(machines.nodes);
    require_facts_for_matching(nodes);
    install::Downloads downloads(request.network, nodes.front());
    index::Sources sources(request.wheels.sources, downloads.network, knowledge, nodes,
                           local_index_finder(request.machine.python, downloads.network, knowledge));
    sources.refresh({query.package()}, index::Refresh::when_stale);
    const auto wheels = sources.supply();
    if (is_ordinary(query.package(), nodes.front(), wheels, knowledge)) return false;
    auto& choice = result.choice.emplace(match::choose(wheels, nodes, query, knowledge));
    auto findings = machines.findings;
    append(findings, diagnose::check_foundations_for_choice(choice, nodes, knowledge));
    append(findings, sources.findings());
    const auto advise = [&](Findings more) {
        append(more, findings);
        result.advice = plan::advise(diagnose::in_order(more),
                                     {.nodes = nodes, .knowledge = knowledge, .wheels = wheels, .choice = &choice});
    };

    advise(diagnose::check_choice(choice, nodes, knowledge));  // to be reported if the download fails
    result.exit = Exit::no;
    if (!choice.chosen) return true;
    const auto least = least_equipped(nodes);
    const install::Vetter vetter{.machine = machines.here ? &*machines.here : nullptr,
                                 .environment = least,
                                 .knowledge = knowledge,
                                 .downloads = downloads,
                                 .extent = install::Vetter::Extent::symbol_tables};
    const auto vetted = vetter.first_sound(choice);
    append(findings, vetted.findings);
    std::vector<install::SoundWheel> sound;
    Findings of_needs;
    if (choice.chosen) {
        sound.push_back(install::sound_wheel(*choice.chosen, vetted, query.requirement.extras, "", vetter));
        sources.refresh_on_demand(index::Refresh::when_stale);
        append(sound, install::choose_needed_wheels(*sound.front().metadata, wheels, nodes, vetter, of_needs));
        sources.refresh_on_demand(index::Refresh::none);
    }
    append(findings, of_needs);
    advise(diagnose::check_choice(choice, nodes, knowledge));
    if (!choice.chosen || has_severity(of_needs, Severity::error)) return true;

    result.exit = Exit::ok;
    std::vector<Metadata> packages;
    for (const auto& each : sound) {
        result.files->push_back(index::add_to_bundle(folder, *each.file));
        packages.push_back(*each.metadata);
    }
    add_dependencies(packages, machines.here ? machines.here->distributions : std::vector<probe::Distribution>(), least,
                     request, downloads.network, knowledge, result);
    Strings words{"install"};
    if (!arguments.empty() || least.is_windows()) words.push_back(query.requirement.str());
    result.advice.next = plan::next_command("on the machine that it is for, install from that folder",
                                            installing_from(request.folder, words, least));
    result.ending = Downloaded{.folder = request.folder};
    return true;
}

/// The bundle is to hold each package that is named, whether or not it is installed.
plan::Request wishes_for_bundle(const StackRequest& asked, const std::vector<Environment>& nodes) {
    auto wishes = asked.wishes_for(nodes);
    for (auto& wish : wishes.packages) {
        if (!wish.requirement.url.empty() && !wish.wheel)
            throw cannot_honour(wish.required_by,
                                "a bundle holds only wheels, and " + plan::requirement_text(wish) + " is none");
        if (wish.package() != "torch") wish.reinstall = plan::Reinstall::always;
    }
    return wishes;
}

void download_stack(const DownloadRequest& request, const std::string& folder, const Knowledge& knowledge,
                    Result& result) {
    const StackRequest asked(request.wanted, request.wheels, request.network, knowledge);
    auto machines =
        find_machines(request.machine, {.binaries = true, .all_extensions = true}, knowledge, Describing::python);
    const auto& nodes = result.nodes = std::move(machines.nodes);
    require_facts_for_matching(nodes);
    if (!nodes.front().python)
        throw input_error("there is no working Python: name one with --python, or describe one with --python-version");
    install::Downloads downloads(asked.network, nodes.front());
    StackSources found(asked.wheels, downloads.network, nodes,
                       local_index_finder(request.machine.python, downloads.network, knowledge), asked.from_files,
                       knowledge);
    auto wishes = wishes_for_bundle(asked, nodes);
    found.refresh(wishes, index::Refresh::when_stale);
    found.keep_to_what_is_at_hand(wishes);
    // A bundle changes nothing, so it may hold the torch that a machine lacks.
    const auto policy = nodes.front().torch ? asked.policy_for(wishes, nodes) : plan::TorchPolicy::may_change;
    auto stack = plan::select_packages(wishes, policy, nodes, found.wheels, knowledge);
    auto findings = machines.findings;
    append(findings, plan::explain_unmet(stack, wishes, policy, nodes, found.wheels, knowledge));
    if (stack.is_complete()) {
        const auto least = least_equipped(nodes);
        const auto installer = local_installer(
            request, {.network = downloads.network, .sources = asked.wheels.sources, .from_files = asked.from_files},
            knowledge);
        install::WheelSaver saver(installer, stack.torch ? plan::with_torch(least, stack.torch->torch) : least);
        const auto gathered =
            install::gather(stack,
                            {.wishes = wishes,
                             .policy = policy,
                             .nodes = nodes,
                             .environment = least,
                             .old_findings = findings,
                             .wheels = found.wheels,
                             .downloads = downloads,
                             .knowledge = knowledge},
                            {.fetcher = saver.fetcher(), .add_wheels = [](const auto& /*in the cache*/) {}});
        append(findings, gathered.findings);
        stack = gathered.stack;
        if (!has_severity(findings, Severity::error)) {
            for (const auto& sound : gathered.wheels)
                result.files->push_back(index::add_to_bundle(folder, *sound.file));
            add_to_bundle(folder, saver.paths_for(gathered.closure), result);
        }
    }
    found.sources.refresh_on_demand(index::Refresh::none);
    append(findings, found.findings());
    report_stack(stack, findings, found.wheels, knowledge, result);
    const auto words =
        stack.torch && nodes.front().is_windows()
            ? asked.install_words(*stack.torch, false)
            : asked.install_words(stack.torch && asked.policy_for(wishes, nodes) == plan::TorchPolicy::keep);
    const bool is_whole = result.advice.plan.complete && stack.builds.empty();
    result.exit = is_whole ? Exit::ok : Exit::no;
    result.ending = is_whole ? StackEnding{.kind = StackEnding::Kind::planned,
                                           .next = installing_from(request.folder, words, nodes.front())}
                             : StackEnding();
}

}  // namespace

void run(const DownloadRequest& request, const Knowledge& knowledge, Result& result) {
    result.files.emplace();
    const auto folder = sys::absolute_path(request.folder);
    if (sys::exists(folder) && !sys::is_folder(folder))
        throw input_error(fmt::format("-d {}: this is not a folder", request.folder));
    const index::Checksums existing(folder);  // throws now, not after the download, if the file is damaged
    if (is_one_package(request.wanted, request.wheels, knowledge) && download_one(request, folder, knowledge, result))
        return;
    download_stack(request, folder, knowledge, result);
}

}  // namespace fa_doctor::commands
