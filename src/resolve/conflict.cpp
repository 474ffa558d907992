#include "fa_doctor/resolve/conflict.hpp"

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/model/needs.hpp"

namespace fa_doctor::resolve {
namespace {

constexpr size_t longest_account = 600;

/// "trainer 2.1" for uv's `trainer==2.1` and for pip's two words; the bare name for a range of versions.
std::string dependent_before(const std::vector<std::string_view>& words, size_t verb) {
    if (verb >= 2 && Version::parse(words[verb - 1]))
        return std::string(words[verb - 2]) + " " + std::string(text::before(words[verb - 1], "+"));
    const auto dependent = Requirement::parse(words[verb - 1]);
    if (!dependent) return "";
    const auto version = dependent->specifier.exact_version();
    return version ? dependent->name + " " + version->public_version().str() : dependent->name;
}

/// Both tools write "DEPENDENT depends on REQUIREMENT". pip puts " and " between the clauses of a range.
std::vector<Dependency> dependencies_in(const std::vector<std::string_view>& words) {
    std::vector<Dependency> limits;
    for (size_t at = 1; at + 2 < words.size(); ++at) {
        // pip names a package that it cannot find as "for REQUIREMENT (from DEPENDENT)".
        if (const auto need = words[at] == "for" && words[at + 2] == "(from" && at + 3 < words.size()
                                  ? Requirement::parse(text::before(words[at + 1], ";"))
                                  : std::nullopt)
            limits.push_back({.package = need->name,
                              .required_by = std::string(text::trim(words[at + 3], ")")),
                              .range = need->specifier,
                              .is_required = true});
        if (!words[at].starts_with("depend") || words[at + 1] != "on") continue;
        std::string written(text::trim(words[at + 2], ",.;"));
        if (at + 4 < words.size() && words[at + 3] == "and" && text::contains("<>=!~", words[at + 4].substr(0, 1)))
            written += "," + std::string(words[at + 4]);
        const auto need =
            Requirement::parse(text::before(written, "{") == written
                                   ? written
                                   : std::string(text::before(written, "{")) + std::string(text::after(written, "}")));
        const auto dependent = dependent_before(words, at);
        if (need && !dependent.empty())
            limits.push_back(
                {.package = need->name, .required_by = dependent, .range = need->specifier, .is_required = true});
    }
    return limits;
}

}  // namespace

std::optional<Conflict> read_conflict(std::string_view output) {
    const auto says = [&](const char* words) { return text::contains(output, words); };
    // pip also finds no version on an index that it cannot reach.
    if (says("Retrying (") || says("Could not fetch URL")) return std::nullopt;
    std::string account;
    if (says("No solution found when resolving")) {
        auto rest = text::after(text::after(output, "No solution found when resolving"), "\n");
        account = text::contains(rest, "Because") ? rest.substr(rest.find("Because")) : rest;
    } else if (says("ResolutionImpossible")) {
        account = text::before(text::after(output, "The conflict is caused by:"), "To fix this");
    } else if (says("No matching distribution")) {
        const auto line = text::before(text::after(output, "No matching distribution"), "\n");
        const auto dependent = text::before(
            text::after(text::before(text::after(output, "satisfies the requirement"), "(from versions"), "(from "),
            ")");
        account = "No matching distribution" + std::string(text::before(text::before(line, " (from "), ";")) +
                  (dependent.empty() ? "" : " (from " + std::string(dependent) + ")");
    } else if (says("requires a different Python")) {
        account = text::before(text::after(output, "ERROR: "), "\n");
    } else {
        return std::nullopt;
    }
    const auto words = text::words(account);
    return Conflict{.message = text::join({words.begin(), words.end()}, " "), .dependencies = dependencies_in(words)};
}

Finding finding_of(const Conflict& conflict, const std::vector<Dependency>& ours) {
    for (const auto& dependency : conflict.dependencies) {
        auto others = dependencies_on(dependency.package, ours);
        append(others, dependencies_on(dependency.package, conflict.dependencies));
        for (const auto& other : others) {
            // Two versions of one dependent are alternatives, and do not conflict.
            if (text::before(other.required_by, " ") != text::before(dependency.required_by, " ") &&
                !other.range.overlaps(dependency.range))
                return diagnose::conflicting_dependencies(dependency, dependency.required_by, other, other.required_by);
        }
    }
    for (const auto& limit : ours) {
        if (const auto pair = find_conflict(dependencies_on(limit.package, ours)))
            return diagnose::conflicting_dependencies(pair->first, pair->first.required_by, pair->second,
                                                      pair->second.required_by);
    }
    Strings reasons;
    for (const auto& limit : ours) {
        const bool is_named =
            !limit.range.empty() && text::contains(conflict.message, limit.package + limit.range.str());
        if (is_named && limit.required_by != "the request" && !limit.required_by.starts_with("the installed"))
            add_once(reasons, limit.requirement().str() + " is from " + limit.required_by);
    }
    return diagnose::no_release(
        "the installer finds no versions that will do: " + text::shortened(conflict.message, longest_account), reasons);
}

}  // namespace fa_doctor::resolve
