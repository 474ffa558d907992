#include "fa_doctor/plan/suggestions.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/source_build.hpp"
#include "fa_doctor/plan/packages.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/source_build.hpp"
#include "fa_doctor/plan/tools.hpp"
#include "fa_doctor/plan/torch_change.hpp"

namespace fa_doctor::plan {
namespace {

using Kind = Suggestion::Kind;
using Tool = Command::Tool;

/// Makes a virtual environment with `empty`'s Python, and installs the selection into it.
Fix new_environment(const Selection& selection, const Environment& empty, bool with_conda) {
    const auto python = empty.python->version.series();
    Steps steps{manual_step(environment_command(python, with_conda))};
    auto words = install_words(selection, empty);
    for (const auto gpu : empty.capabilities()) append(words, {"--gpu", gpu.str()});
    append(words, {"--python", environment_folder(python)});
    steps.push_back(manual_step(make_command(Tool::doctor, words)));
    return {.summary = fmt::format("use Python {} with torch {}, in a new environment", python.str(),
                                   selection.torch->torch.version.public_version().str()),
            .steps = std::move(steps)};
}

}  // namespace

std::optional<Suggestion> looser_query(const match::Query& query, const WheelSearch& search, const AdviceInput& input) {
    const auto wheel_for = [&](const match::Query& looser) {
        return wheel_in(search.select(request_for_wheels({looser}), TorchPolicy::keep, input.nodes), query.package());
    };
    match::Query looser{.requirement = query.requirement};
    auto wheel = query.official_only || query.require_hashes ? wheel_for(looser) : std::nullopt;
    std::string summary = query.official_only ? "allow community wheels" : "allow a wheel with no known hash";
    if (!wheel && !query.requirement.specifier.empty()) {
        looser = query;
        looser.requirement.specifier = {};
        wheel = wheel_for(looser);
        if (wheel)
            summary =
                fmt::format("take {} {}, which fits", query.package(), wheel->name.version.public_version().str());
    }
    if (!wheel) return std::nullopt;
    auto step = wheel_step(looser, wheel, input.nodes.front(), input.catalog);
    if (query.official_only && !looser.official_only) step.command->leaves_out.emplace_back("--official-only");
    if (query.require_hashes && !looser.require_hashes) step.command->leaves_out.emplace_back("--require-hashes");
    return Suggestion{.kind = Kind::requirement, .fix = {.summary = summary, .steps = {step}}, .wheel = wheel};
}

std::optional<Suggestion> other_python(const match::Query& query, const AdviceInput& input) {
    const auto& environment = input.nodes.front();
    const auto& present = *environment.python;
    auto request = request_for_wheels({query});
    request.packages.front().compile = Compile::never;
    if (environment.has_cuda_torch()) {
        const Specifier same_release("==" + environment.torch->version.series().str() + ".*");
        request.constraints = {{.package = "torch", .range = same_release}};
        request.torch_backend = folder_of_torch(environment, input.catalog);
    }
    Environment empty{.platform = environment.platform,
                      .glibc = environment.glibc,
                      .musl = environment.musl,
                      .torch = Fact<Torch>::absent(),
                      .driver = environment.driver,
                      .gpus = environment.gpus};
    for (const int step : {0, -1, 1, -2, 2, -3, 3, -4, 4}) {
        const Series python{3, present.version.series().minor + step};
        if (python.minor < 8 || (step == 0 && present.cpython && !present.free_threaded)) continue;
        empty.python = Python{.version = Version(python.str())};
        if (torch_candidates(request, {empty}, input.catalog).empty()) continue;
        const auto selection = select_packages(request, TorchPolicy::may_change, {empty}, input.wheels, input.catalog);
        if (selection.wheels.empty() || selection.wheels.front().choice.chosen->is_last_resort()) continue;
        return Suggestion{.kind = Kind::python,
                          .fix = new_environment(selection, empty, present.kind == Python::Kind::conda),
                          .wheel = wheel_in(selection, query.package())};
    }
    return std::nullopt;
}

std::optional<Suggestion> source_build(const match::MatchResult& choice, const Environment& environment,
                                       const Catalog& catalog) {
    const auto& requirement = choice.query.requirement;
    const auto* spec = catalog.packages.find(requirement.name);
    if (spec != nullptr && !spec->build.source.empty() && requirement.specifier.empty() && !environment.is_windows())
        return Suggestion{.kind = Kind::source, .fix = own_build_fix(requirement, environment, catalog)};
    if (diagnose::source_build_obstacle(environment, requirement, choice.listed, catalog)) return std::nullopt;
    return Suggestion{.kind = Kind::source, .fix = source_build_fix(requirement, environment, catalog)};
}

std::optional<Suggestion> asking_makers(const match::MatchResult& choice, const Environment& environment,
                                        const Catalog& catalog) {
    const auto list = std::ranges::find_if(choice.unasked, &match::UnaskedList::is_official);
    if (list == choice.unasked.end()) return std::nullopt;
    return Suggestion{
        .kind = Kind::ask,
        .fix = {.summary = fmt::format("install the build for this torch from {}, if it has one", list->publisher),
                .steps = {wheel_step(choice.query, std::nullopt, environment, catalog)}}};
}

std::optional<Suggestion> going_without(const std::string& package, const Catalog& catalog) {
    const auto* spec = catalog.packages.find(package);
    if (spec == nullptr || spec->without.empty()) return std::nullopt;
    return Suggestion{.kind = Kind::without,
                      .fix = {.summary = fmt::format("go without {}: {}", package, spec->without)}};
}

}  // namespace fa_doctor::plan
