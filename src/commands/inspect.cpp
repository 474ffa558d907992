#include <fmt/core.h>

#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/probe/inspector.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

/// A name that is in the index has a publisher, whose recipe says more than the name does.
Wheel as_published(const WheelName& name, const match::CandidateProvider& wheels, const Catalog& catalog) {
    const auto listed = wheels.find(name.package(), [&](const WheelOutline& other) {
        return other.version_text == name.version_text &&
               (name.platform_tag.empty() || other.platform_tag == name.platform_tag);
    });
    if (listed.empty()) return {.name = name, .release = catalog.publishers.make_release("")};
    return {.name = name,
            .release = listed.back().release,
            .twin_glibc = listed.back().twin_glibc,
            .facts = listed.back().facts};
}

}  // namespace

void run(const InspectRequest& request, const Catalog& catalog, Result& result) {
    const auto& target = request.target;
    const auto path = url::path_of(target);
    const bool is_name = !url::is_remote(target) && !sys::exists(path);
    const auto name =
        is_name && !text::contains(fs::path(target).native(), "/") ? WheelName::parse_partial(target) : std::nullopt;
    if (is_name && !name) {
        throw input_error(fmt::format(
            "{} is no file, no URL, and no wheel name such as flash_attn-2.8.3+cu12torch2.8cxx11abiTRUE-cp312",
            target));
    }

    auto machines = find_machines(request.machine, {}, catalog);
    const auto& node = (result.nodes = std::move(machines.nodes)).front();
    index::Sources sources({}, request.network, catalog, result.nodes);
    const auto wheels = sources.supply();
    auto* process = machines.here ? machines.here->process() : nullptr;
    if (name) {
        const auto wheel = as_published(*name, wheels, catalog);
        std::string limitation =
            target.ends_with(".whl") ? "there is no such file here, so only the name was read" : "";
        if (wheel.facts && name->version.local().empty()) {
            limitation = fmt::format("this is {}'s file of that name; another index may hold another build",
                                     wheel.release->publisher);
        }
        result.judgement =
            diagnose::judge_name({.target = target, .name = name, .limitation = limitation}, wheel, node, catalog);
    } else {
        const probe::Inspector inspector{.process = process,
                                         .site_packages = node.python ? node.python->site_packages : "",
                                         .scratch_folder = net::writable_cache_folder(request.network),
                                         .catalog = catalog};
        auto inspection = url::is_remote(target)
                              ? inspector.inspect_url(request.network, target, probe::remote_look_limit)
                              : inspector.inspect_file(path);
        inspection.target = target;
        result.judgement = diagnose::judge_contents(std::move(inspection), node, catalog);
    }
    auto findings = machines.findings;
    append(findings, result.judgement->findings);
    // A torch that does not load is why nothing could be said.
    if (machines.here && machines.here->environment.torch && machines.here->environment.torch->failure) {
        append(findings, diagnose::check_python_and_torch(machines.here->environment, {.named = {"torch"}}, catalog));
    }
    if (has_severity(findings, Severity::error)) result.exit = Exit::no;
    result.advice =
        plan::advise(diagnose::in_order(findings), {.nodes = result.nodes, .catalog = catalog, .wheels = wheels});
}

}  // namespace fa_doctor::commands
