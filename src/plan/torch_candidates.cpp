#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/plan/selection.hpp"

namespace fa_doctor::plan {
namespace {

/// A torch that is named by its file, or by a version or a label that the table does not have.
std::optional<Version> torch_outside_table(const RequestItem& item, const Knowledge& knowledge) {
    if (item.wheel) return item.wheel->name.version;
    auto exact = item.requirement.specifier.exact_version();
    if (!exact) return std::nullopt;
    const auto* release = knowledge.torch.find_release(exact->series());
    const bool is_listed = release != nullptr && !exact->is_prerelease() &&
                           exact->public_version() <= release->newest &&
                           (exact->local().empty() || BuildLabel::parse(exact->local()).cuda_minor);
    return is_listed ? std::nullopt : exact;
}

SelectedTorch order_of(RequestItem item, const Version& version, std::optional<TorchBuild> build,
                       const Environment& environment, const Knowledge& knowledge) {
    item.requirement.name = "torch";
    item.requirement.specifier = Specifier("==" + version.str());
    item.reinstall = Reinstall::always;
    item.is_optional = false;
    if (!item.wheel) item.torch_backend = (version.is_development() ? "nightly/" : "") + std::string(version.local());
    auto torch =
        knowledge.torch.derive(version, build ? std::optional(build->cuda) : std::nullopt, environment.platform);
    return {.item = std::move(item), .torch = std::move(torch), .build = build};
}

std::vector<SelectedTorch> official_torches(const RequestItem& item, const std::string& folder,
                                            const std::vector<Environment>& nodes, const Knowledge& knowledge) {
    const auto& environment = nodes.front();
    std::vector<SelectedTorch> orders;
    if (folder == "cpu") {
        for (const auto& release : knowledge.torch.releases()) {
            for (TorchBuild build{.release = &release};
                 release.supports(environment.python->abi()) && build.patches_back <= release.newest.part(2);
                 ++build.patches_back) {
                orders.push_back(
                    order_of(item, Version(build.version().str() + "+cpu"), std::nullopt, environment, knowledge));
            }
        }
        return orders;
    }
    const bool names_label = !item.requirement.specifier.exact_version().value_or(Version()).local().empty();
    for (auto build : runnable_torches(nodes, knowledge)) {
        const bool is_plain = build.is_on_pypi(environment.platform) && !names_label && folder != build.label();
        for (; build.patches_back <= build.release->newest.part(2); ++build.patches_back) {
            const auto version = is_plain ? build.version() : Version(build.version().str() + "+" + build.label());
            orders.push_back(order_of(item, version, build, environment, knowledge));
        }
    }
    return orders;
}

}  // namespace

bool is_met_by_present_torch(const RequestItem& item, const Environment& environment) {
    if (!environment.torch) return false;
    const auto& torch = *environment.torch;
    const auto range = item.wheel ? Specifier("==" + item.wheel->name.version.str()) : item.requirement.specifier;
    return range.contains(torch.version) || range.contains(torch.pinned_as());
}

std::vector<SelectedTorch> torch_candidates(const Request& request, const std::vector<Environment>& nodes,
                                            const Knowledge& knowledge) {
    const auto& environment = nodes.front();
    if (environment.is_condas("torch")) return {};
    const auto* asked = request.find("torch");
    auto item = asked != nullptr && (asked->is_direct || asked->reinstall != Reinstall::always)
                    ? *asked
                    : request.other_torch.value_or(RequestItem());
    const auto limits = limits_on("torch", request.constraints);
    for (const auto& limit : limits) {
        // A constraint can name the build too.
        const auto exact = limit.range.exact_version();
        if (exact && !exact->local().empty() && item.requirement.specifier.contains(*exact))
            item.requirement.specifier = limit.range;
    }
    if (const auto version = torch_outside_table(item, knowledge))
        return {order_of(item, *version, std::nullopt, environment, knowledge)};

    const auto range = item.requirement.specifier & common_range(limits);
    auto orders = official_torches(item, request.torch_folder, nodes, knowledge);
    std::erase_if(orders, [&](const SelectedTorch& order) {
        const auto& version = order.torch.version;
        const bool is_present = std::ranges::all_of(nodes, [&](const Environment& node) {
            return node.has_cuda_torch() && order.build && *node.torch->cuda == order.build->cuda &&
                   node.torch->version.public_version() == version.public_version();
        });
        return is_present || !range.contains(version) ||
               (request.torches_at_hand && !has(*request.torches_at_hand, version));
    });
    std::ranges::stable_sort(orders, std::greater(), [&](const SelectedTorch& order) {
        const auto& version = order.torch.version;
        const bool is_in_named_index = !request.torch_folder.empty() && version.local() == request.torch_folder;
        return std::tuple(is_in_named_index, version.series(), version.local().empty(), version.part(2),
                          order.build ? order.build->cuda : Series());
    });
    return orders;
}

}  // namespace fa_doctor::plan
