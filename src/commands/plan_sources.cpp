#include "fa_doctor/commands/plan_sources.hpp"

#include <set>

#include "fa_doctor/diagnose/installing.hpp"
#include "fa_doctor/net/downloads.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/plan/torch_choice.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

constexpr size_t likely_releases = 8;

}  // namespace

PlanSources::PlanSources(const index::SourceOptions& options, const net::Settings& network,
                         const std::vector<Environment>& nodes, const Specifier& asked_torch,
                         index::IndexFinder find_indexes, const Catalog& catalog)
    : sources(options, network, catalog, nodes, std::move(find_indexes)),
      wheels(sources.supply()),
      network_(network),
      catalog_(catalog) {
    if (!nodes.front().python) return;
    auto builds = plan::runnable_torches(nodes, catalog);
    std::ranges::stable_sort(builds, std::greater(), &plan::TorchBuild::version);
    std::set<Series> likely;
    for (const auto& build : builds) {
        const auto version = build.version();
        if (!asked_torch.without_local_labels().contains(version)) continue;
        if (likely.size() < likely_releases) likely.insert(version.series());
        sources.add_target({.torch = version,
                            .folder = build.label(),
                            .python = nodes.front().python->version.series(),
                            .is_likely = likely.contains(version.series())});
    }
}

void PlanSources::refresh(const plan::Request& request, const Environment& environment) {
    Strings to_choose;
    for (const auto& item : request.packages) {
        if (!item.requirement.url.empty() || item.package() == "torch") continue;
        const bool may_stay = environment.installed_version(item.package()) &&
                              item.reinstall == plan::Reinstall::never && !request.upgrade;
        if (!may_stay) to_choose.push_back(item.package());
    }
    sources.refresh(to_choose, index::Refresh::when_stale);
    sources.refresh_on_demand(index::Refresh::when_stale);
}

const std::vector<Metadata>& PlanSources::published() {
    if (published_) return *published_;
    published_.emplace();
    sources.refresh_on_demand(index::Refresh::none);
    for (const auto* each : catalog_.packages.mentioning("publishers = ")) {
        const auto& spec = *each;
        if (!plan::is_served(spec.name, catalog_)) continue;
        // A publisher's wheel has a label after its version, and the index's has none.
        std::set<std::string> labelled;
        std::set<std::string> plain;
        wheels.find(spec.name, [&](const WheelOutline& name) {
            (text::contains(name.version_text, "+") ? labelled : plain).emplace(text::before(name.version_text, "+"));
            return false;
        });
        const bool is_on_index = has(spec.publishers, catalog_.publishers.installer_index().name);
        if (!is_on_index) labelled.merge(std::exchange(plain, {}));
        for (const auto& version : labelled) {
            const auto is_as_new = [&](const std::string& other) {
                return Version::parse(other) >= Version::parse(version);
            };
            if (Version::parse(version) && std::ranges::none_of(plain, is_as_new))
                published_->push_back({.name = spec.name, .version = version});
        }
    }
    sources.refresh_on_demand(index::Refresh::when_stale);
    return *published_;
}

bool PlanSources::reaches_torch_index(const std::string& folder) {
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

Findings PlanSources::findings() const {
    auto findings = sources.findings();
    const auto failure = std::ranges::find_if(folder_failures_, [](const auto& each) { return !each.second.empty(); });
    if (failure != folder_failures_.end()) findings.push_back(diagnose::torch_index_out_of_reach(failure->second));
    return findings;
}

void PlanSources::limit_to_reachable_sources(plan::Request& request) {
    if (!network_.offline) {
        request.reaches_torch_index = std::bind_front(&PlanSources::reaches_torch_index, this);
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
        if (!request.torches_at_hand) request.torches_at_hand.emplace();
        request.torches_at_hand->push_back(wheel.name.version);
    }
    // `download` put a wheel that was named by its URL into the bundle.
    for (auto& item : request.packages) {
        for (const auto& wheel : item.wheel ? wheels.all_of(item.package()) : std::vector<Wheel>()) {
            const bool is_same = wheel.name.filename() == item.wheel->name.filename() &&
                                 (item.wheel->sha256.empty() || wheel.sha256 == item.wheel->sha256);
            if (!is_same || !url::is_remote(item.requirement.url) || url::is_remote(wheel.url()) || wheel.url().empty())
                continue;
            item.wheel = wheel;
            item.requirement.url = wheel.url();
        }
    }
}

}  // namespace fa_doctor::commands
