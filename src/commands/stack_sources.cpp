#include <functional>

#include "fa_doctor/commands/stacks.hpp"
#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/net/downloads.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/plan/torch_choice.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

constexpr size_t recent_releases = 8;

std::vector<Environment> with_recent_torches(std::vector<Environment> nodes, const Knowledge& knowledge) {
    if (!nodes.front().python) return nodes;
    const auto& releases = knowledge.torch.releases();
    const Environment bare{.platform = nodes.front().platform};
    for (const auto& build : plan::runnable_torches(nodes, knowledge)) {
        if (build.release >= &releases[releases.size() - recent_releases])
            nodes.push_back(plan::with_torch(bare, build, knowledge));
    }
    return nodes;
}

}  // namespace

StackSources::StackSources(const WheelOptions& options, net::Settings& network, const std::vector<Environment>& nodes,
                           const index::IndexFinder& find_indexes, const install::FileSettings& from_files,
                           const Knowledge& knowledge)
    : sources(
          options.sources, network, knowledge, with_recent_torches(nodes, knowledge),
          from_files.index.empty() ? find_indexes : [index = from_files.index] { return Strings{index}; }),
      wheels(sources.supply()),
      network_(network) {}

void StackSources::refresh(const plan::Request& wishes, index::Refresh refresh) {
    Strings names;
    for (const auto& wish : wishes.packages) {
        if (wish.requirement.url.empty() && wish.package() != "torch") names.push_back(wish.package());
    }
    sources.refresh(names, refresh);
    sources.refresh_on_demand(refresh);
}

bool StackSources::reaches_folder(const std::string& folder) {
    // A host that does not answer would be waited for again at each of its folders.
    if (folder_failures_.contains("")) return false;
    if (const auto [entry, is_new] = folder_failures_.try_emplace(folder); is_new) {
        const auto page = network_.sources_for_list(plan::torch_index(folder) + "/torch/").front();
        try {
            const auto response = net::Client(network_).get({.url = page});
            if (response.status != 200) entry->second = response.failure(page).what();
        } catch (const net::NetworkError& error) {
            folder_failures_[""] = entry->second = error.what();
        }
    }
    return folder_failures_[folder].empty();
}

Findings StackSources::findings() const {
    auto findings = sources.findings();
    const auto failure = std::ranges::find_if(folder_failures_, [](const auto& each) { return !each.second.empty(); });
    if (failure != folder_failures_.end()) findings.push_back(diagnose::torch_index_out_of_reach(failure->second));
    return findings;
}

void StackSources::keep_to_what_is_at_hand(plan::Request& wishes) {
    if (!network_.offline) {
        wishes.reaches_folder = std::bind_front(&StackSources::reaches_folder, this);
        return;
    }
    wheels.find = [find = wheels.find, &network = network_](const std::string& package, const WheelFilter& keep) {
        auto found = find(package, keep);
        const auto is_at_hand = [&](const Wheel& wheel) {
            return !wheel.url().empty() && net::is_cached(network, wheel);
        };
        if (std::ranges::any_of(found, is_at_hand)) std::erase_if(found, std::not_fn(is_at_hand));
        return found;
    };
    for (const auto& wheel : wheels.all_of("torch")) {
        if (!wishes.torches_at_hand) wishes.torches_at_hand.emplace();
        wishes.torches_at_hand->push_back(wheel.name.version);
    }
    // `download` put a wheel that was named by its URL into the bundle.
    for (auto& wish : wishes.packages) {
        for (const auto& wheel : wish.wheel ? wheels.all_of(wish.package()) : std::vector<Wheel>()) {
            const bool is_same = wheel.name.filename() == wish.wheel->name.filename() &&
                                 (wish.wheel->sha256.empty() || wheel.sha256 == wish.wheel->sha256);
            if (!is_same || !url::is_remote(wish.requirement.url) || url::is_remote(wheel.url()) || wheel.url().empty())
                continue;
            wish.wheel = wheel;
            wish.requirement.url = wheel.url();
        }
    }
}

}  // namespace fa_doctor::commands
