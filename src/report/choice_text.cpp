#include <fmt/core.h>

#include "fa_doctor/report/page.hpp"
#include "fa_doctor/report/wording.hpp"

namespace fa_doctor::report {
namespace {

using Kind = plan::Suggestion::Kind;

std::string source_of(const Wheel& wheel) {
    const auto& release = *wheel.release;
    if (release.official) return "official";
    return release.tag.empty()
               ? (release.is_community() ? "community build from " : "from ") + release.publisher
               : fmt::format("community build by {}, {}", text::before(release.publisher, "/"), release.tag);
}

/// What the wheel asks of the parts of the machine that are unknown.
std::string open_needs(const Compatibility& needs, const std::vector<Environment>& nodes) {
    const bool glibc_known = !nodes.empty() && !nodes.front().glibc.is_unknown();
    Strings open;
    if (const auto glibc = std::max(value_of(needs.glibc), value_of(needs.glibc_at_most)); glibc && !glibc_known) {
        open.push_back(fmt::format("glibc {} or newer", glibc->str()));
    }
    if (nodes.empty() || nodes.front().capabilities().empty()) {
        Strings families;
        for (const auto& code : value_of(needs.gpu_code).value_or(GpuCodes())) {
            const bool serves_family = code.capability.minor == 0 && code.suffix != 'a';
            if (has(families, fmt::format("{}.x", code.capability.major))) continue;
            families.push_back(serves_family ? fmt::format("{}.x", code.capability.major) : code.capability.str());
        }
        if (families.empty() && needs.oldest_gpu) families.push_back(needs.oldest_gpu->value.str() + " or newer");
        if (!families.empty()) open.push_back("a GPU of capability " + text::join(families, ", "));
    }
    return text::join(open, " and ");
}

void write_candidates(Page& page, const match::Ranking& ranking) {
    page.gap();
    for (const auto* candidates : {&ranking.fitting, &ranking.rejected}) {
        for (const auto& candidate : *candidates) {
            const auto remark = candidate.fits() ? text::join(candidate.doubts, "; ") : candidate.reason;
            const auto* word = !candidate.fits() ? "no" : candidate.doubts.empty() ? "fits" : "maybe";
            page.verbatim(fmt::format("{:<6}{} ({}){}{}", word, candidate.wheel.name.filename(),
                                      source_of(candidate.wheel), remark.empty() ? "" : ": ", remark));
        }
    }
}

void write_other_ways(Page& page, const commands::Result& result, const Launch& launch, const plan::NextStep* next) {
    std::vector<const plan::Suggestion*> ways;
    Strings other_packages;
    const bool ends_with_other_torch = ends_as(result, commands::PlanEnding::Kind::needs_other_torch);
    const bool has_last_step = next != nullptr || ends_with_other_torch;
    for (size_t index = 0; const auto& way : result.advice.suggestions) {
        const bool is_next =
            next != nullptr ? next->suggestion == index : ends_with_other_torch && way.kind == Kind::torch;
        ++index;
        if (way.is_a_fix || (is_next && !page.style().verbose)) continue;
        const bool is_other_package = way.kind == Kind::alternative && way.wheel;
        if (is_other_package && !page.has_room_for(Detail::of_other_ways)) {
            other_packages.push_back(way.wheel->name.package());
        } else {
            ways.push_back(&way);
        }
    }
    if (page.style().quiet || (ways.empty() && other_packages.empty())) return;
    if (has_last_step && !page.has_room_for(Detail::other_ways)) return;
    page.gap();
    page.prose("", 0, has_last_step ? "Choices besides the step at the end:" : "Choices:", Ink::bold);
    for (const auto* way : ways) {
        const auto commands =
            std::ranges::count_if(way->fix.steps, [](const Step& step) { return bool(step.command); });
        const bool is_cut = commands > 1 && !page.has_room_for(Detail::of_other_ways);
        write_fix(page, is_cut ? plan::Fix{.summary = way->fix.summary} : way->fix, machine_of(result), launch, 2, "-");
    }
    if (!other_packages.empty()) {
        page.prose(fmt::format("use {} instead; -v says what differs", text::join(other_packages, " or ")), 2, "-",
                   Ink::green);
    }
}

void write_wheel(Page& page, const commands::Result& result, const Launch& launch, const plan::NextStep* next) {
    const auto& choice = *result.choice;
    const auto& wheel = choice.chosen->wheel;
    page.gap();
    const bool is_for_old_torch =
        result.advice.plan.changes_torch && !std::holds_alternative<commands::PlanEnding>(result.ending);
    page.prose(fmt::format("({}){}:", source_of(wheel), is_for_old_torch ? ", only if torch stays as it is" : ""), 0,
               result.command == "install" || result.command == "download" ? "Wheel" : "Best wheel", Ink::bold);
    page.verbatim(wheel.name.filename(), 2);
    if (result.command == "match" || result.command == "explain") {
        page.verbatim(wheel.url().empty() ? "on " + wheel.release->publisher : wheel.url(), 2);
    }
    if (page.style().quiet) return;
    if (const auto needs = open_needs(choice.chosen->profile.needs, result.nodes); !needs.empty()) {
        page.prose("it needs " + needs, 2);
    }
    if (const auto& abi = choice.chosen->profile.needs.cxx11_abi; abi && wheel.name.label.cxx11_abi == !abi->value)
        page.prose("it has the " + match::describe_abi(wheel.name.label, *abi), 2);
    if (const auto& newer = choice.ranking.newer_community_build) {
        const auto& name = newer->wheel.name;
        page.prose(fmt::format("newer: {}=={} ({})", name.package(), name.version.public_version().str(),
                               source_of(newer->wheel)),
                   2);
    }
    const auto& command = result.advice.install_command;
    const auto is_this_install = [&](const Step& step) { return step.command == command; };
    const auto installs_it = [&](size_t index) {
        return result.advice.findings[index].finding.package == choice.query.package();
    };
    if (!command || (next != nullptr && (std::ranges::any_of(next->fix.steps, is_this_install) ||
                                         std::ranges::any_of(next->findings, installs_it)))) {
        return;
    }
    page.prose("to install it:", 2);
    write_command(page, *command, machine_of(result), launch, 4);
}

}  // namespace

void write_choice(Page& page, const commands::Result& result, const Launch& launch, const plan::NextStep* next) {
    const auto& choice = *result.choice;
    if (result.lists_candidates) write_candidates(page, choice.ranking);
    write_other_ways(page, result, launch, next);
    if (!choice.chosen) return;
    // `match` always shows the wheel, since that is its answer.
    if (result.command == "match" || (!page.style().quiet && page.has_room_for(Detail::background)))
        write_wheel(page, result, launch, next);
}

}  // namespace fa_doctor::report
