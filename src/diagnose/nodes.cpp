#include "fa_doctor/diagnose/nodes.hpp"

#include <fmt/core.h>

#include <map>

namespace fa_doctor::diagnose {
namespace {

/// "a, b, c and 61 more".
std::string node_list(const Strings& names) {
    constexpr size_t shown = 3;
    if (names.size() <= shown) return text::join(names, ", ");
    return fmt::format("{} and {} more", text::join({names.begin(), names.begin() + shown}, ", "),
                       names.size() - shown);
}

using Facts = std::map<std::string, std::string>;

/// Those that an installer can change.
Facts facts_of_stack(const Environment& node) {
    const auto& torch = node.torch;
    return {{"Python", node.python ? node.python->abi().tag() : ""},
            {"torch", torch ? torch->version.series().str() : ""},
            {"torch's CUDA", node.has_cuda_torch() ? torch->cuda->str() : ""},
            {"C++ ABI", torch && torch->cxx11_abi ? abi_name(*torch->cxx11_abi) : ""}};
}

Facts facts_for_matching(const Environment& node) {
    Strings gpus;
    for (const auto gpu : node.capabilities()) gpus.push_back(gpu.str());
    auto facts = facts_of_stack(node);
    facts.insert(
        {{"platform", node.platform}, {"glibc", node.glibc ? node.glibc->str() : ""}, {"GPU", text::join(gpus, "+")}});
    return facts;
}

}  // namespace

Findings on_each_node(const std::vector<Environment>& nodes, const std::function<Findings(const Environment&)>& check) {
    Findings folded;
    std::vector<Strings> holders;
    for (size_t node = 0; node < nodes.size(); ++node) {
        for (auto& finding : check(nodes[node])) {
            const auto is_same = [&](const Finding& other) {
                return other.code == finding.code && other.summary == finding.summary && other.blocks == finding.blocks;
            };
            const auto place = static_cast<size_t>(std::ranges::find_if(folded, is_same) - folded.begin());
            if (place == folded.size()) {
                finding.node = node;
                folded.push_back(std::move(finding));
                holders.emplace_back();
            }
            add_once(holders[place], nodes[node].node);
        }
    }
    for (size_t place = 0; nodes.size() > 1 && place < folded.size(); ++place) {
        folded[place].evidence.push_back(holders[place].size() == nodes.size() ? "on every node"
                                                                               : "on " + node_list(holders[place]));
    }
    return folded;
}

bool have_one_stack(const std::vector<Environment>& nodes) {
    return std::ranges::adjacent_find(nodes, std::not_equal_to(), facts_of_stack) == nodes.end();
}

std::optional<Finding> compare_nodes(const std::vector<Environment>& nodes, Severity severity) {
    std::map<std::string, std::map<std::string, Strings>> holders;
    for (const auto& node : nodes) {
        for (const auto& [fact, value] : facts_for_matching(node)) {
            holders[fact][value.empty() ? "none" : value].push_back(node.node);
        }
    }
    Finding finding{.code = Code::nodes_differ, .severity = severity};
    Strings facts;
    for (const auto& [fact, values] : holders) {
        if (values.size() == 1) continue;
        facts.push_back(fact);
        for (const auto& [value, names] : values) {
            finding.evidence.push_back(fmt::format("{} {}: {}", fact, value, node_list(names)));
        }
    }
    if (facts.empty()) return std::nullopt;
    finding.summary = "the nodes differ in " + text::join(facts, ", ");
    if (severity == Severity::error && !have_one_stack(nodes)) {
        finding.advice =
            "give the nodes one Python and one torch; `fa-doctor plan` with the same --env chooses the torch";
    }
    return finding;
}

Finding failed_nodes(const std::vector<ProbeProblem>& failed) {
    constexpr size_t most_quoted = 8;
    Strings names;
    Strings evidence;
    for (const auto& node : failed) {
        names.push_back(node.subject);
        if (evidence.size() < most_quoted) evidence.push_back(node.subject + ": " + node.detail);
    }
    return {.code = Code::probe_failed,
            .severity = Severity::warning,
            .summary = fmt::format("{} gave no report, so the answer holds only for the other nodes", node_list(names)),
            .evidence = evidence,
            .advice = "mend what failed there, and collect the reports again"};
}

}  // namespace fa_doctor::diagnose
