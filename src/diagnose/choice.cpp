#include "fa_doctor/diagnose/choice.hpp"

#include <fmt/core.h>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/match/dependencies.hpp"

namespace fa_doctor::diagnose {
namespace {

std::string limit_text(const Dependency& dependency) {
    return fmt::format("{} accepts only {}{}", dependency.required_by, dependency.package, dependency.range.str());
}

std::string not_asked(const match::UnaskedList& list) {
    return list.publisher + " has not been asked yet; `install` asks it";
}

Strings misses_of(const match::MatchResult& choice) {
    Strings misses;
    std::vector<match::Rejection> shown;
    for (const auto& candidate : choice.ranking.rejected) {
        const bool far_off = candidate.rejection <= match::Rejection::torch && !shown.empty();
        if (far_off || has(shown, candidate.rejection) ||
            !choice.query.requirement.specifier.contains(candidate.wheel.name.version)) {
            continue;
        }
        shown.push_back(candidate.rejection);
        const bool names_its_target = candidate.rejection <= match::Rejection::cuda;
        misses.push_back(
            fmt::format("{} {}{}", candidate.wheel.name.filename(), names_its_target ? "is " : "", candidate.reason));
        if (shown.size() == 2) break;
    }
    if (!misses.empty()) return misses;
    const auto is_asked_for = [&](const Wheel& wheel) {
        return choice.query.requirement.specifier.contains(wheel.name.version);
    };
    return {std::ranges::any_of(choice.listed, is_asked_for) ? "its wheels are all for another Python or platform"
                                                             : "no source lists any wheel of it"};
}

/// A package that nobody named is checked all the same, and for it a torch beyond the lists is only a warning.
Finding no_wheel(const match::MatchResult& choice, const std::vector<Environment>& nodes, bool is_always_checked) {
    const auto& node = nodes.front();
    const auto torch = node.torch->version.series();
    const auto& package = choice.query.package();
    std::optional<Series> newest_listed;
    for (const auto& wheel : choice.listed) newest_listed = std::max(newest_listed, wheel.name.label.torch);
    for (const auto& candidate : choice.ranking.rejected) {
        const auto& needs = candidate.profile.needs;
        const auto pinned = needs.torch_range ? needs.torch_range->value.pinned_series() : std::nullopt;
        newest_listed = std::max(newest_listed, pinned);
        if (candidate.rejection > match::Rejection::torch)
            newest_listed = std::max(newest_listed, std::optional(torch));
    }
    if (choice.from_built_in && newest_listed && torch > *newest_listed && is_always_checked) {
        return {.code = Code::torch_newer_than_index,
                .severity = Severity::warning,
                .package = package,
                .summary = fmt::format("torch {} is newer than the list of wheels, which ends at {}", torch.str(),
                                       newest_listed->str()),
                .advice = "refresh the list",
                .remedies = {remedy::run(Command::Tool::doctor_alone, {"index", "update"})}};
    }
    const auto machine = nodes.size() > 1
                             ? fmt::format("all {} nodes", nodes.size())
                             : fmt::format("Python {}, torch {} and {}", node.python->abi().tag(), torch.str(),
                                           node.torch->cuda ? "CUDA " + node.torch->cuda->str() : "no CUDA");
    auto evidence = nearest_misses(choice);
    if (choice.from_built_in && newest_listed && torch > *newest_listed) {
        evidence.push_back("the built-in lists end at torch " + newest_listed->str());
    }
    return {.code = Code::wheel_not_found,
            .package = package,
            .summary = fmt::format("no wheel of {} fits {}", choice.query.requirement.str(), machine),
            .evidence = evidence,
            .remedies = {remedy::Install{.package = package}}};
}

}  // namespace

Strings nearest_misses(const match::MatchResult& choice) {
    auto misses = misses_of(choice);
    for (const auto& list : choice.unasked) misses.push_back(not_asked(list));
    return misses;
}

Findings check_torch_learning(const Strings& failures) {
    if (failures.empty()) return {};
    return {{.code = Code::index_stale,
             .severity = Severity::warning,
             .package = "torch",
             .summary = "the list of torch releases could not be refreshed in full",
             .evidence = failures}};
}

Findings check_search(const match::MatchResult& choice, const std::vector<Environment>& nodes, const Catalog& catalog) {
    const bool found = !choice.ranking.fitting.empty();
    Findings findings;
    if (auto differences = compare_nodes(nodes, found ? Severity::note : Severity::error)) {
        findings.push_back(std::move(*differences));
    }
    const auto* spec = catalog.packages.find(choice.query.package());
    const auto no_build_helps = [&](const Environment& node) {
        return spec != nullptr && has_unsupported_gpu(node, *spec);
    };
    const auto& platform = nodes.front().platform;
    if (!found && spec != nullptr && !spec->is_made_for(platform)) {
        findings.push_back(not_made_for(spec->name, platform));
    } else if (!found && choice.matchable && std::ranges::none_of(nodes, no_build_helps)) {
        findings.push_back(no_wheel(choice, nodes, spec != nullptr && spec->always_checked));
        if (spec != nullptr && !spec->note.empty()) findings.back().evidence.push_back(spec->note);
    }
    return findings;
}

Findings check_doubts(const match::Candidate& chosen, const Environment& environment) {
    if (chosen.doubts.empty()) return {};
    const bool is_lesser = !chosen.profile.last_resort.empty() || !chosen.known_failure.empty();
    const bool snapshot = environment.torch->build != Torch::Build::release && !is_lesser;
    return {{.code = snapshot ? Code::abi_torch_prerelease : Code::wheel_doubtful,
             .severity = Severity::warning,
             .package = chosen.wheel.name.package(),
             .summary = !chosen.known_failure.empty() ? "the best wheel loads, but cannot run in full"
                        : is_lesser                   ? "the only wheel that fits is a last resort"
                                                      : "the best wheel may not load",
             .evidence = chosen.doubts,
             .advice = is_lesser ? "" : "`install` looks inside it first, and changes nothing if it will not"}};
}

Findings check_limits_of_choice(const match::Candidate& chosen, const std::optional<match::Candidate>& held_back,
                                const Catalog& catalog) {
    const auto version_of = [](const match::Candidate& candidate) {
        return candidate.wheel.name.version.public_version().str();
    };
    Findings findings;
    for (const auto& dependency : chosen.broken_dependencies) {
        const auto* rule = catalog.packages.find_limit_rule(dependency.package, dependency.required_by);
        findings.push_back(
            {.code = rule != nullptr ? rule->code : Code::package_conflict,
             .severity = Severity::warning,
             .package = dependency.required_by,
             .summary = fmt::format("{}, and the chosen wheel is {}", limit_text(dependency), version_of(chosen))});
    }
    for (const auto& dependency : held_back ? held_back->broken_dependencies : std::vector<Dependency>()) {
        findings.push_back(
            {.code = Code::package_conflict,
             .severity = Severity::note,
             .package = dependency.required_by,
             .summary = fmt::format("{}, so {} was passed over", limit_text(dependency), version_of(*held_back))});
    }
    return findings;
}

Findings check_undeclared_needs(const match::MatchResult& choice, const match::CandidateProvider& supply,
                                const std::vector<Environment>& nodes, const Catalog& catalog) {
    if (!choice.chosen) return {};
    const auto& name = choice.chosen->wheel.name;
    const auto& node = nodes.front();
    Findings findings;
    for (const auto& need : node.missing_needs(
             match::with_all_needs({.name = name.package(), .version = name.version.str()}, "", node, catalog))) {
        if (!catalog.packages.has_wheels(need.name)) continue;
        const auto found = match::choose(supply, nodes, {.requirement = need}, catalog);
        if (!found.chosen && found.unasked.empty())
            findings.push_back(
                {.code = Code::wheel_not_found,
                 .package = need.name,
                 .summary = fmt::format("{} needs {}, and no wheel of that fits", name.package(), need.str()),
                 .evidence = nearest_misses(found)});
    }
    return errors_as_warnings(std::move(findings));
}

Finding not_made_for(const std::string& package, const std::string& platform) {
    return {.code = Code::wheel_not_found,
            .package = package,
            .summary = fmt::format("{} is not made for {}", package, platform)};
}

Findings check_choice(const match::MatchResult& choice, const std::vector<Environment>& nodes, const Catalog& catalog) {
    auto findings = check_search(choice, nodes, catalog);
    if (!choice.chosen) return findings;
    for (auto& doubt : check_doubts(*choice.chosen, nodes.front())) {
        for (const auto& list : choice.unasked) doubt.evidence.push_back(not_asked(list));
        findings.push_back(std::move(doubt));
    }
    append(findings, check_limits_of_choice(*choice.chosen, choice.ranking.held_back, catalog));
    return findings;
}

}  // namespace fa_doctor::diagnose
