#include "fa_doctor/plan/wheel_search.hpp"

#include "fa_doctor/diagnose/diagnose.hpp"

namespace fa_doctor::plan {

const match::MatchResult& WheelSearch::choice_for(const match::Query& query) {
    const auto key = query.requirement.str();
    if (input_.choice != nullptr && input_.choice->query.requirement.str() == key) return *input_.choice;
    if (!choices_.contains(key)) choices_[key] = match::choose(input_.wheels, input_.nodes, query, input_.catalog);
    return choices_[key];
}

Selection WheelSearch::select(const Request& request, TorchPolicy policy, const std::vector<Environment>& nodes) const {
    auto supply = input_.wheels;
    supply.earlier = input_.choice;
    return select_packages(request, policy, nodes, supply, input_.catalog);
}

bool WheelSearch::has_unsupported_gpu(const std::string& package) const {
    const auto* spec = input_.catalog.packages.find(package);
    return spec != nullptr && std::ranges::any_of(input_.nodes, [&](const Environment& node) {
               return diagnose::has_unsupported_gpu(node, *spec);
           });
}

Request request_for_wheels(const std::vector<match::Query>& queries) {
    Request request;
    for (const auto& query : queries) {
        request.add({.requirement = query.requirement,
                     .reinstall = Reinstall::always,
                     .compile = Compile::if_no_wheel_fits,
                     .is_direct = true});
        request.official_only = request.official_only || query.official_only;
        request.require_hashes = request.require_hashes || query.require_hashes;
    }
    return request;
}

std::optional<Wheel> wheel_in(const Selection& selection, const std::string& package) {
    for (const auto& [item, choice] : selection.wheels) {
        if (item.package() == package) return choice.chosen->wheel;
    }
    return std::nullopt;
}

}  // namespace fa_doctor::plan
