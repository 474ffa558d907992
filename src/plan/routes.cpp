#include "fa_doctor/plan/routes.hpp"

#include <functional>

#include "fa_doctor/diagnose/diagnose.hpp"
#include "fa_doctor/diagnose/nodes.hpp"
#include "fa_doctor/plan/alternatives.hpp"
#include "fa_doctor/plan/suggestions.hpp"

namespace fa_doctor::plan {

Routes::Routes(const Situation& situation, bool torch_must_change, std::optional<TorchBuild> torch)
    : situation_(situation),
      environment_(situation.nodes.front()),
      torch_must_change_(torch_must_change),
      torch_(torch) {
    if (torch_must_change && !torch_) choose_necessary_torch();
}

void Routes::choose_necessary_torch() {
    const auto& knowledge = situation_.knowledge;
    const auto wanted = situation_.choice != nullptr ? situation_.choice->query : situation_.wanted;
    if (wanted && environment_.python && !is_hopeless(wanted->package())) {
        if (by_other_torch(*wanted)) return;
        // An empty environment is better replaced than filled with a torch that has no wheel.
        if (environment_.torch.is_absent() &&
            other_python(all_wheels(wanted->package()), *wanted, environment_, knowledge)) {
            return;
        }
    }
    const auto builds = runnable_torches(situation_.nodes, knowledge);
    if (!builds.empty()) torch_ = builds.front();
}

bool Routes::is_hopeless(const std::string& package) const {
    const auto* spec = situation_.knowledge.packages.find(package);
    return spec != nullptr && std::ranges::any_of(situation_.nodes, [&](const Environment& node) {
               return diagnose::has_unsupported_gpu(node, *spec);
           });
}

const match::Choice& Routes::choice_for(const match::Query& query) {
    const auto key = query.requirement.str();
    if (situation_.choice != nullptr && situation_.choice->query.requirement.str() == key) return *situation_.choice;
    if (!choices_.contains(key)) {
        choices_[key] = match::choose(situation_.wheels, situation_.nodes, query, situation_.knowledge);
    }
    return choices_[key];
}

const std::vector<Wheel>& Routes::wheels_for_this_python(const std::string& package) {
    const auto* choice = situation_.choice;
    const bool is_at_hand = choice != nullptr && choice->query.package() == package && !choice->listed.empty();
    return is_at_hand ? choice->listed : all_wheels(package);
}

const std::vector<Wheel>& Routes::all_wheels(const std::string& package) {
    if (!wheels_.contains(package)) wheels_[package] = situation_.wheels.all_of(package);
    return wheels_[package];
}

std::optional<Suggestion> Routes::by_other_torch(const match::Query& query) {
    const auto& knowledge = situation_.knowledge;
    const auto& wheels = wheels_for_this_python(query.package());
    if (torch_) {
        const auto best = best_wheel(wheels, with_torch(environment_, *torch_, knowledge), query, knowledge);
        return best ? std::optional(suggest_torch(*torch_, best->wheel, query, environment_, knowledge)) : std::nullopt;
    }
    const auto nearest = nearest_torch_with_wheel(situation_.nodes, wheels, query, knowledge);
    if (!nearest) return std::nullopt;
    torch_ = nearest->build;
    return suggest_torch(*torch_, *nearest->wheel, query, environment_, knowledge);
}

std::vector<Suggestion>& Routes::suggestions_for(const match::Query& query, Loosening loosening) {
    const auto [entry, is_new] = suggestions_.try_emplace({query.requirement.str(), loosening});
    auto& found = entry->second;
    if (!is_new) return found;
    const auto& knowledge = situation_.knowledge;
    const auto add = [&](std::optional<Suggestion> suggestion) {
        if (suggestion) found.push_back(std::move(*suggestion));
        return suggestion.has_value();
    };
    const bool is_rocm = environment_.torch && !environment_.torch->rocm.empty();
    const bool nodes_differ = diagnose::compare_nodes(situation_.nodes, Severity::note).has_value();
    const bool is_worth_trying = environment_.python && !is_hopeless(query.package()) && !nodes_differ;
    if (is_worth_trying && !torch_must_change_) add(asking_makers(choice_for(query), environment_, knowledge));
    if (is_worth_trying && !is_rocm) {
        const auto& wheels = wheels_for_this_python(query.package());

        if (loosening == Loosening::allowed && !torch_must_change_) {
            add(looser_query(wheels, query, environment_, knowledge));
        }
        const bool has_torch_route = add(by_other_torch(query));
        // Another Python keeps the present release of torch, so beside another torch it would make two.
        if (!torch_) add(other_python(all_wheels(query.package()), query, environment_, knowledge));
        if (!torch_must_change_) {
            add(source_build(wheels, query, environment_, knowledge));
        } else if (torch_ && !has_torch_route) {
            add(source_build(wheels, query, with_torch(environment_, *torch_, knowledge), knowledge));
        }
    }
    // Whoever asks for certain versions has a reason to want this very package.
    if (query.requirement.specifier.empty() && !torch_must_change_ && !nodes_differ && environment_.has_cuda_torch()) {
        append(found,
               alternatives_to(query.package(), environment_, std::bind_front(&Routes::choice_for, this), knowledge));
    }
    if (environment_.torch && diagnose::have_one_stack(situation_.nodes))
        add(going_without(query.package(), knowledge));
    return found;
}

}  // namespace fa_doctor::plan
