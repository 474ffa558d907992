#include "fa_doctor/commands/stacks.hpp"

#include <fmt/core.h>

#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/install/listed_wishes.hpp"
#include "fa_doctor/install/requirement_files.hpp"
#include "fa_doctor/plan/selection_plan.hpp"

namespace fa_doctor::commands {
namespace {

/// So that it never reaches an index, where anybody may own that name.
void refuse_misspelling(const std::string& argument, const Knowledge& knowledge) {
    const auto requirement = Requirement::parse(argument);
    if (!requirement || !requirement->url.empty()) return;
    const auto name = knowledge.packages.real_name(requirement->name);
    // Short names are close by chance, as trio is to triton.
    const auto meant = text::nearest_spelling(name, knowledge.packages.names(), name.size() < 8 ? 1 : 2);
    if (!meant || *meant == name) return;
    throw usage_error(fmt::format(
        "there is no package '{}' here; did you mean '{}'? A name in a file given with -r is taken as written", name,
        *meant));
}

}  // namespace

bool is_one_package(const Wanted& wanted, const WheelOptions& options, const Knowledge& knowledge) {
    if (!wanted.files.empty() || wanted.change_torch || wanted.arguments.size() > 1) return false;
    if (wanted.arguments.empty()) return true;
    const auto& argument = wanted.arguments.front();
    const auto wheel = WheelName::parse(text::file_name(text::before(argument, "#")));
    const auto requirement = Requirement::parse(argument);
    if (argument.ends_with(".whl") || !requirement || !requirement->url.empty())
        return !wheel || wheel->package() != "torch";
    refuse_file_name(argument);
    const auto name = knowledge.packages.real_name(requirement->name);
    if (name == "torch") return false;
    return knowledge.packages.has_wheels(name) || options.sources.adds_any();
}

bool is_ordinary(const std::string& package, const Environment& environment, const match::WheelSupply& wheels,
                 const Knowledge& knowledge) {
    return !knowledge.packages.has_wheels(package) && (environment.torch.is_absent() || wheels.all_of(package).empty());
}

StackRequest::StackRequest(const Wanted& wanted, WheelOptions wheels, net::Settings network, const Knowledge& knowledge)
    : wheels(std::move(wheels)),
      network(std::move(network)),
      wanted_(wanted),
      added_sources_(this->wheels.sources),
      knowledge_(knowledge) {
    auto arguments = wanted.arguments;
    for (const auto& argument : arguments) {
        if (!text::contains(argument, ".whl") && !text::contains(argument, "@") && !argument.ends_with(".tar.gz"))
            refuse_file_name(argument);
        if (!this->wheels.sources.adds_any()) refuse_misspelling(argument, knowledge);
    }
    if (arguments.empty() && wanted.files.empty()) arguments = {knowledge.packages.default_package().name};
    list_ = install::read_requirements(arguments, wanted.files, this->network);
    from_files = install::apply_index_options(list_, this->network.offline, this->wheels.sources);
}

plan::Request StackRequest::wishes_for(const std::vector<Environment>& nodes) const {
    auto wishes = install::wishes_of(list_, nodes.front(), knowledge_);
    for (const auto& place : added_sources_.find_links) wishes.index_options.push_back({"--find-links", place});
    for (const auto& place : added_sources_.extra_indexes) wishes.index_options.push_back({"--extra-index-url", place});
    wishes.official_only = wheels.official_only;
    wishes.require_hashes = wheels.require_hashes;
    const diagnose::Focus focus{.named = plan::tied_packages(wishes, knowledge_)};
    for (const auto& node : focus.named.empty() ? std::vector<Environment>() : nodes) {
        plan::request_torch_that_runs(wishes, diagnose::check_foundations(node, focus, knowledge_));
    }
    return wishes;
}

plan::TorchPolicy StackRequest::policy_for(const plan::Request& wishes, const std::vector<Environment>& nodes) const {
    const auto* torch = wishes.find("torch");
    const bool asks_for_another = torch != nullptr && std::ranges::any_of(nodes, [&](const Environment& node) {
                                      return !plan::is_met_by_present_torch(*torch, node);
                                  });
    return wanted_.change_torch || asks_for_another ? plan::TorchPolicy::may_change : plan::TorchPolicy::keep;
}

Strings StackRequest::install_words(bool with_change_torch) const {
    Strings words{"install"};
    append(words, wanted_.arguments);
    for (const auto& file : wanted_.files) append(words, {"-r", file});
    if (wheels.official_only) words.emplace_back("--official-only");
    if (wheels.require_hashes) words.emplace_back("--require-hashes");
    if (with_change_torch) words.emplace_back("--change-torch");
    return words;
}

Strings StackRequest::install_words(const plan::SelectedTorch& torch, bool with_change_torch) const {
    auto words = install_words(with_change_torch);
    if (torch.item.wheel) return words;
    const auto first = words.begin() + 1;
    const auto last = first + std::ssize(wanted_.arguments);
    const auto is_torch = [](const std::string& word) {
        return Requirement::parse(word).value_or(Requirement()).name == "torch";
    };
    words.erase(std::remove_if(first, last, is_torch), last);
    words.insert(words.begin() + 1, torch.item.requirement.str());
    return words;
}

void report_stack(const plan::Selection& stack, const Findings& findings, const match::WheelSupply& wheels,
                  const Knowledge& knowledge, Result& result) {
    const plan::Repair repair{.selection = {.torch = stack.torch}};
    result.advice = plan::advise(diagnose::in_order(findings),
                                 {.nodes = result.nodes, .knowledge = knowledge, .wheels = wheels, .repair = &repair});
    result.advice.plan = plan::plan_of(stack, result.nodes.front(), knowledge);
    if (has_severity(findings, Severity::error)) result.advice.plan.complete = false;
    result.shows_plan = true;
}

}  // namespace fa_doctor::commands
