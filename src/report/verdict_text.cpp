#include <fmt/core.h>

#include <array>

#include "fa_doctor/report/page.hpp"
#include "fa_doctor/report/wording.hpp"

namespace fa_doctor::report {
namespace {

std::string counted(size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// How far the least examined of these packages was looked into.
std::string how_far(const Strings& names, const Environment& machine) {
    std::vector<const Package*> packages;
    for (const auto& name : names) {
        if (const auto* package = machine.package(name)) packages.push_back(package);
    }
    if (packages.empty()) return "It is not installed, so only what it needs of this machine was checked.";
    const auto& least = *std::ranges::min(packages, {}, &Package::checked);
    if (least.trial && least.trial->outcome == ImportTrial::Outcome::needs_driver)
        return "Libraries were read, but an import needs the driver.";
    constexpr std::array sentences{"Only metadata was read.", "Libraries were read, but nothing was imported.",
                                   "The import works, but no kernel was run.", "The import works, and a kernel ran."};
    return sentences.at(static_cast<size_t>(least.checked()));
}

std::string wheel_sentence(const commands::Result& result) {
    const auto& choice = *result.choice;
    const auto& machine = machine_of(result);
    const auto& package = choice.query.package();
    const auto found = choice.chosen
                           ? fmt::format("a wheel of {} {}", choice.chosen->wheel.name.version.public_version().str(),
                                         choice.chosen->doubts.empty() ? "fits" : "may fit")
                       : machine.torch ? "no wheel fits torch " + machine.torch->version.series().str()
                                       : "no wheel fits";
    if (!machine.installed) return fmt::format("For {}, {}.", package, found);
    const auto version = machine.installed_version(package);
    return version ? fmt::format("{} {} is installed, and {}.", package, version->public_version().str(), found)
                   : fmt::format("{} is not installed, and {}.", package, found);
}

std::string load_sentence(const diagnose::Judgement& judgement) {
    const auto& inspection = judgement.inspection;
    if (judgement.loads) return *judgement.loads ? "Loads here: yes" : "Loads here: no";
    return inspection.kind == Inspection::Kind::name ? "Loads here: unknown: a name is only a claim"
           : inspection.bytes_read                   ? "Loads here: unknown: nothing in the part read rules it out"
                                                     : "Loads here: unknown";
}

/// The sentence that each way of ending calls for; empty where the findings say it all.
struct Sentence {
    const commands::Result& result;

    std::string operator()(std::monostate /*nothing*/) const {
        const bool has_searched = result.choice && (result.command == "check" || result.command == "match");
        if (!has_searched || worst_severity(result) == Severity::error) return "";
        // Without this, a report on one package would pass for one on the whole environment.
        return wheel_sentence(result) +
               (result.was_default_check ? " `check --all --run` tries the other packages." : "");
    }

    std::string operator()(const commands::InstalledCopiesFit& ending) const {
        const auto& machine = result.nodes.front();
        const auto names = text::join(ending.packages, ", ");
        const bool were_read = std::ranges::none_of(ending.packages, [&](const std::string& name) {
            return machine.package(name)->checked() == Package::Checked::metadata;
        });
        return (were_read ? fmt::format("The installed {} fit{} this machine. ", names,
                                        ending.packages.size() == 1 ? "s" : "")
                          : fmt::format("Nothing is known against the installed {}. ", names)) +
               how_far(ending.packages, machine) +
               (result.imports.size() > ending.packages.size() ? imports_sentence(result.imports) : "");
    }

    std::string operator()(const commands::NothingInTheWay& ending) const {
        const auto& machine = result.nodes.front();
        if (!ending.packages.empty()) {
            return fmt::format("Nothing stands in the way of {}. {}", text::join(ending.packages, ", "),
                               how_far(ending.packages, machine));
        }
        // A library that does not load is at most a note where the import does not need it, and the table shows it.
        Strings broken;
        for (const auto& [name, package] : machine.packages) {
            if (package.loads() == false) broken.push_back(name);
        }
        const auto tried = result.imports.empty() ? " None was imported." : imports_sentence(result.imports);
        return broken.empty() ? "Nothing is known against the installed packages." + tried
                              : text::join(broken, ", ") + " does not load in full; -v says why." + tried;
    }

    std::string operator()(const commands::NoKnownFailure& ending) const {
        return fmt::format("No known failure in {}.", counted(ending.lines, "line"));
    }

    std::string operator()(const commands::CacheSummary& ending) const {
        using Action = commands::CacheRequest::Action;
        if (ending.action == Action::dir) return result.cache_folder;
        uint64_t total = 0;
        for (const auto& file : *result.files) total += file.size;
        return fmt::format("{} {} in {}", ending.action == Action::clean ? "Removed" : "Keeping",
                           text::byte_count(total), result.cache_folder);
    }

    std::string operator()(const commands::Recovery& ending) const {
        if (!ending.done.empty()) return ending.done;
        return ending.waiting_journal.empty()
                   ? "No install was cut short; nothing was changed."
                   : "Would clear up the install whose journal is " + ending.waiting_journal + ".";
    }

    std::string operator()(const commands::PlanEnding& /*is written with its plan*/) const { return ""; }
};

/// Counts the worst findings and, where the report has several, says which comes first.
void write_headline(Page& page, const commands::Result& result, Severity worst, std::string_view more) {
    const auto& findings = result.advice.findings;
    const auto is_worst = [&](const plan::AdvisedFinding& each) { return each.finding.severity == worst; };
    const auto count = static_cast<size_t>(std::ranges::count_if(findings, is_worst));
    const auto ink = worst == Severity::error ? Ink::red : Ink::yellow;
    const auto is_fault = [](const plan::AdvisedFinding& each) { return each.finding.severity != Severity::note; };
    if (std::ranges::count_if(findings, is_fault) == 1)
        return page.prose(std::string(text::trim(more)), 0, counted(1, to_string(worst)) + ".", ink);
    const auto first = std::ranges::find_if(findings, is_worst);
    // Of several warnings, the one that the next step answers matters most.
    const auto* next = next_step_of(result);
    const bool follows_next = worst == Severity::warning && next != nullptr && !next->findings.empty();
    const auto& shown = follows_next ? findings.at(next->findings.front()) : *first;
    const auto* of_several = &shown == &*first ? ", first of all:" : ", among them:";
    const auto lead = result.command == "explain" && worst == Severity::error
                          ? "The cause:"
                          : counted(count, to_string(worst)) + (count == 1 ? ":" : of_several);
    const auto& summary = shown.finding.summary;
    page.prose(summary + (summary.ends_with('?') ? "" : ".") + std::string(more), 0, lead, ink);
}

}  // namespace

void write_verdict(Page& page, const commands::Result& result, const Launch& launch) {
    if (const auto* stack = std::get_if<commands::PlanEnding>(&result.ending))
        return write_plan_ending(page, *stack, result, launch);
    const Sentence sentence{.result = result};
    const auto outcome = result.judgement ? load_sentence(*result.judgement) : std::visit(sentence, result.ending);
    // These are the command's whole answer, so they are neither wrapped nor left out under --quiet.
    if (result.judgement || std::holds_alternative<commands::CacheSummary>(result.ending)) {
        page.gap();
        return page.verbatim(outcome);
    }
    if (page.style().quiet) return;

    const auto worst = worst_severity(result);
    const auto* next = next_step_of(result);
    const bool answers_warning = next != nullptr && !next->findings.empty() && !next->suggestion;
    const bool has_headline =
        worst == Severity::error || (worst == Severity::warning && (outcome.empty() || answers_warning));
    if (!has_headline && outcome.empty()) return;
    const std::string more = page.has_left_out() ? " (-v shows more)" : "";
    page.gap();
    if (!outcome.empty()) page.prose(has_headline ? outcome : outcome + more);
    if (has_headline) write_headline(page, result, worst, more);
}

}  // namespace fa_doctor::report
