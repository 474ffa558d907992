#include <fmt/core.h>

#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/plan/selection_plan.hpp"
#include "fa_doctor/plan/tools.hpp"

namespace fa_doctor::plan {
namespace {

constexpr size_t most_items_given_up = 12;

/// An old project's torch often has builds only for an older Python.
void suggest_other_python(Finding& finding, const Request& request, Environment environment, const Catalog& catalog) {
    const bool is_conda = environment.python->kind == Python::Kind::conda;
    for (const auto series : usual_pythons()) {
        environment.python->version = Version(series);
        environment.python->free_threaded = false;
        if (torch_candidates(request, {environment}, catalog).empty()) continue;
        finding.advice = fmt::format("it has one for Python {}: make such an environment, and then add --python {}",
                                     series.str(), environment_folder(series));
        finding.remedies = {remedy::Manual{environment_command(series, is_conda)}};
        return;
    }
}

Finding no_torch_for(const RequestItem& item, const Request& request, const Environment& environment,
                     const Catalog& catalog) {
    const bool is_triton = item.package() != "torch";
    Strings facts{"Python " + environment.python->version.series().str()};
    if (environment.driver) facts.push_back("driver " + environment.driver->version.str());
    for (const auto gpu : environment.capabilities()) facts.push_back(environment.gpu_name(gpu));
    Finding finding{
        .code = Code::wheel_not_found,
        .package = item.package(),
        .summary = is_triton ? fmt::format("{} is not the one that the chosen torch needs", item.requirement.str())
                             : fmt::format("no known build of {} runs with {}", item.requirement.str(),
                                           text::join(facts, ", "))};
    if (request.torches_at_hand)
        finding.evidence.emplace_back("offline, only a torch in a --find-links folder can be had");
    if (!is_triton && torch_candidates(request, {environment}, catalog).empty())
        suggest_other_python(finding, request, environment, catalog);
    return finding;
}

Findings findings_of(const SelectedWheel& unmet, const Selection& selection, const Request& request,
                     const Environment& present, const Catalog& catalog) {
    const auto& [item, choice] = unmet;
    const auto& planned = selection.nodes.front();
    if (present.is_condas(item.package())) return {diagnose::owned_by_conda(item.package())};
    if (!item.is_direct && present.installed_from.contains(item.package()))
        return {diagnose::kept_for_its_source(item.package(), item.why, present)};
    for (const auto& constraint : dependencies_on(item.package(), request.constraints)) {
        const auto is_ruled_out = [&](const match::Candidate& each) {
            return each.rejection == match::Rejection::version && !constraint.accepts(each.wheel.name.version);
        };
        const auto* asked = request.find(item.package());
        auto best = item.wheel ? std::optional(item.wheel->name.version) : std::nullopt;
        for (const auto& each : choice.ranking.rejected) {
            if (!best && is_ruled_out(each) &&
                (asked == nullptr || asked->requirement.specifier.contains(each.wheel.name.version)))
                best = each.wheel.name.version;
        }
        if (best && !constraint.accepts(*best)) return {diagnose::name_constraint(constraint, *best, Severity::error)};
    }
    if (const auto* spec = catalog.packages.find(item.package());
        spec != nullptr && !item.wheel && !spec->is_made_for(planned.platform))
        return {diagnose::not_made_for(spec->name, planned.platform)};
    if (item.package() == "torch" || item.package() == "triton") return {no_torch_for(item, request, planned, catalog)};
    if (!planned.torch && selection.leaves_unmet("torch")) return {};
    Finding finding{.code = Code::wheel_not_found, .package = item.package()};
    const auto wanted =
        item.wheel ? item.wheel->name.filename() + " does not fit" : "no wheel of " + item.requirement.str() + " fits";
    finding.summary = planned.torch ? fmt::format("{} {}", wanted, torch_text(planned))
                                    : item.package() + " needs torch, which is not installed";
    if (!item.required_by.empty())
        finding.evidence.push_back(item.is_direct ? "it is asked for in " + item.required_by : item.why);
    if (!item.hashes.empty()) finding.evidence.emplace_back("only a wheel with one of that line's hashes will do");
    if (choice.matchable) append(finding.evidence, diagnose::nearest_misses(choice));
    if (const auto* spec = catalog.packages.find(item.package()); spec != nullptr && !spec->note.empty())
        finding.evidence.push_back(spec->note);
    auto findings = diagnose::check_gpus(planned, {.named = {item.package()}}, catalog);
    std::erase_if(findings, [](const Finding& each) {
        return each.code != Code::gpu_unsupported || each.severity != Severity::error;
    });
    return findings.empty() ? Findings{finding} : findings;
}

}  // namespace

Findings explain_unmet(const Selection& selection, const Request& request, TorchPolicy policy,
                       const std::vector<Environment>& nodes, const match::CandidateProvider& supply,
                       const Catalog& catalog) {
    Findings findings;
    for (const auto& unmet : selection.unmet) {
        if (!unmet.item.is_optional) append(findings, findings_of(unmet, selection, request, nodes.front(), catalog));
    }
    size_t tried = 0;
    for (const auto& item :
         findings.empty() || request.packages.size() < 2 ? std::vector<RequestItem>() : request.packages) {
        const bool may_matter = item.package() == "torch" || item.wheel || catalog.packages.has_wheels(item.package());
        if (!may_matter || ++tried > most_items_given_up) continue;
        auto fewer = request;
        std::erase_if(fewer.packages, [&](const RequestItem& each) { return each.package() == item.package(); });
        const auto without = select_packages(fewer, policy, nodes, supply, catalog);
        if (!without.is_complete() || !without.nodes.front().torch) continue;
        findings.front().evidence.push_back(fmt::format(
            "giving up {} would allow the rest, on {}",
            item.wheel ? item.wheel->name.filename() : item.requirement.str(), torch_text(without.nodes.front())));
    }
    return findings;
}

}  // namespace fa_doctor::plan
