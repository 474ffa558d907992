#include "fa_doctor/diagnose/history.hpp"

#include <fmt/core.h>

namespace fa_doctor::diagnose {

bool is_broken(const Findings& findings) {
    return std::ranges::any_of(findings, [](const Finding& each) {
        return each.severity == Severity::error && each.code != Code::wheel_not_found;
    });
}

Findings check_changes_since_working(const Findings& findings, const History& history) {
    constexpr size_t most_named = 5;
    Strings failing;
    for (const auto& finding : findings) {
        if (finding.severity == Severity::error) failing.push_back(finding.package);
    }
    const auto number = history.last_working(failing);
    const auto changes =
        number == 0 ? RecordedChanges() : changes_between(history.state_before(number + 1), history.latest);
    if (changes.empty()) return {};
    Strings named;
    for (const auto& change : changes) {
        if (named.size() < most_named) named.push_back(change.str());
    }
    const auto more = changes.size() > most_named ? fmt::format(" and {} more", changes.size() - most_named) : "";
    return {{.code = Code::history_changed,
             .severity = Severity::note,
             .summary = fmt::format("changed since the imports last passed: {}{}", text::join(named, ", "), more),
             .advice = fmt::format("go back to entry {} of `history`", number),
             .remedies = {remedy::run(Command::Tool::doctor, {"undo", std::to_string(number + 1)})}}};
}

Findings check_state_before(size_t number, const History& history) {
    if (!history.failed_before(number)) return {};
    return {{.code = Code::history_failed_then,
             .severity = Severity::warning,
             .summary = fmt::format("an import failed in the state before entry {}, which this goes back to", number)}};
}

Finding not_recorded(const std::string& reason) {
    return {.code = Code::history_not_recorded,
            .severity = Severity::note,
            .summary = "the history could not be written, so `undo` will not know of this run",
            .evidence = {reason}};
}

Finding nothing_recorded() {
    return {.code = Code::history_not_recorded,
            .summary = "no earlier state of this environment is recorded",
            .evidence = {"`install`, `fix` and a `check --run` that passes each record one"},
            .advice = "mend what fails to import",
            .remedies = {remedy::run(Command::Tool::doctor, {"fix"})}};
}

Finding cannot_be_restored(const RecordedPackage& package, const std::string& reason) {
    return {.code = Code::wheel_not_found,
            .package = package.name,
            .summary = fmt::format("the earlier {} {} can no longer be had", package.name, package.version),
            .evidence = {reason},
            .advice = "if you have its file, name that folder with --find-links"};
}

Finding changed_by_conda(const RecordedChange& change) {
    return {.code = Code::package_conda_owned,
            .package = change.package(),
            .summary = "only conda can make this change: " + change.str(),
            .advice = "let conda go back first, with `conda install --revision N`",
            .remedies = {remedy::run(Command::Tool::program, {"conda", "list", "--revisions"})}};
}

Finding built_again(const RecordedPackage& package) {
    return {.code = Code::wheel_no_hash,
            .severity = Severity::note,
            .package = package.name,
            .summary = fmt::format("{} {} was built again from its source, and its files are not the same as before",
                                   package.name, package.version)};
}

}  // namespace fa_doctor::diagnose
