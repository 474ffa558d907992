#include <fmt/core.h>

#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/plan/stack_plan.hpp"

namespace fa_doctor::plan {
namespace {

constexpr size_t most_wishes_given_up = 12;

Finding no_torch_for(const Wish& wish, const Wishes& wishes, const Environment& environment) {
    const bool is_triton = wish.package() != "torch";
    Strings facts{"Python " + environment.python->version.series().str()};
    if (environment.driver) facts.push_back("driver " + environment.driver->version.str());
    for (const auto gpu : environment.capabilities()) facts.push_back(environment.gpu_name(gpu));
    Finding finding{
        .code = Code::wheel_not_found,
        .package = wish.package(),
        .summary = is_triton ? fmt::format("{} is not the one that the chosen torch needs", wish.requirement.str())
                             : fmt::format("no known build of {} runs with {}", wish.requirement.str(),
                                           text::join(facts, ", "))};
    if (wishes.torches_at_hand)
        finding.evidence.emplace_back("offline, only a torch in a --find-links folder can be had");
    return finding;
}

Findings findings_of(const WheelOrder& unmet, const Stack& stack, const Wishes& wishes, const Environment& present,
                     const Knowledge& knowledge) {
    const auto& [wish, choice] = unmet;
    const auto& planned = stack.nodes.front();
    if (present.is_condas(wish.package())) return {diagnose::owned_by_conda(wish.package())};
    if (const auto* spec = knowledge.packages.find(wish.package());
        spec != nullptr && !wish.wheel && !spec->is_made_for(planned.platform))
        return {diagnose::not_made_for(spec->name, planned.platform)};
    if (wish.package() == "torch" || wish.package() == "triton") return {no_torch_for(wish, wishes, planned)};
    Finding finding{.code = Code::wheel_not_found, .package = wish.package()};
    const auto wanted =
        wish.wheel ? wish.wheel->name.filename() + " does not fit" : "no wheel of " + wish.requirement.str() + " fits";
    finding.summary = planned.torch ? fmt::format("{} {}", wanted, torch_text(planned))
                                    : wish.package() + " needs torch, which is not installed";
    if (!wish.asker.empty()) finding.evidence.push_back(wish.is_named ? "it is asked for in " + wish.asker : wish.why);
    if (!wish.hashes.empty()) finding.evidence.emplace_back("only a wheel with one of that line's hashes will do");
    if (choice.matchable) append(finding.evidence, diagnose::nearest_misses(choice));
    auto findings = diagnose::check_gpus(planned, {.named = {wish.package()}}, knowledge);
    std::erase_if(findings, [](const Finding& each) {
        return each.code != Code::gpu_unsupported || each.severity != Severity::error;
    });
    return findings.empty() ? Findings{finding} : findings;
}

}  // namespace

Findings explain_unmet(const Stack& stack, const Wishes& wishes, TorchPolicy policy,
                       const std::vector<Environment>& nodes, const match::WheelSupply& supply,
                       const Knowledge& knowledge) {
    Findings findings;
    for (const auto& unmet : stack.unmet) {
        if (!unmet.wish.is_optional) append(findings, findings_of(unmet, stack, wishes, nodes.front(), knowledge));
    }
    size_t tried = 0;
    for (const auto& wish : findings.empty() || wishes.packages.size() < 2 ? std::vector<Wish>() : wishes.packages) {
        const bool may_matter =
            wish.package() == "torch" || wish.wheel || knowledge.packages.has_wheels(wish.package());
        if (!may_matter || ++tried > most_wishes_given_up) continue;
        auto fewer = wishes;
        std::erase_if(fewer.packages, [&](const Wish& each) { return each.package() == wish.package(); });
        const auto without = choose_stack(fewer, policy, nodes, supply, knowledge);
        if (!without.is_complete() || !without.nodes.front().torch) continue;
        findings.front().evidence.push_back(fmt::format(
            "giving up {} would allow the rest, on {}",
            wish.wheel ? wish.wheel->name.filename() : wish.requirement.str(), torch_text(without.nodes.front())));
    }
    return findings;
}

}  // namespace fa_doctor::plan
