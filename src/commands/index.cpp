#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/index/torch_learning.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::commands {
namespace {

/// Returns why an index could not be asked.
Strings update_torch_releases(index::Sources& sources, const net::Settings& network, const Catalog& catalog) {
    const auto learnt =
        index::learn_torch_releases(network, sources.installer_indexes(), index::Relearn::what_is_new, catalog);
    for (const auto& release : learnt.releases) {
        const auto* known = catalog.torch.find_release(release.newest.series());
        if (known == nullptr || known->newest != release.newest)
            sys::log_info("Learnt of torch " + release.newest.str());
    }
    index::store_torch_table(network.cache_folder, learnt.releases);
    return learnt.failures;
}

}  // namespace

void run(const IndexRequest& request, const Catalog& catalog, Result& result) {
    const bool update = request.action == IndexRequest::Action::update;
    if (update && request.network.offline) {
        throw Error(Exit::failed, "offline", "the index cannot be updated under --offline");
    }
    auto options = request.sources;
    Strings packages{catalog.packages.default_package().name};
    for (const auto& name : catalog.packages.names_with_wheels()) add_once(packages, name);
    for (const auto& name :
         update ? Strings() : index::add_stored_sources(options, request.network.cache_folder, catalog)) {
        add_once(packages, name);
    }
    auto network = request.network;
    options.no_index = options.no_publishers;  // only the added sources are wanted
    index::Sources sources(options, network, catalog, {}, local_index_finder("", options, network, catalog));
    sources.refresh(packages, update ? index::Refresh::everything : index::Refresh::none);
    result.sources = sources.statuses();
    Strings failures;
    for (const auto& source : *result.sources) {
        if (!source.error.empty() && source.is_essential) add_once(failures, source.error);
    }
    if (update && !options.no_publishers) {
        sources.look_inside_new_builds();
        auto findings = failures.empty() ? sources.findings() : Findings();
        append(findings, diagnose::check_torch_learning(update_torch_releases(sources, network, catalog)));
        const std::vector<Environment> nowhere(1);
        result.advice = plan::advise(findings, {.nodes = nowhere, .catalog = catalog, .wheels = sources.supply()});
    }
    if (!failures.empty()) throw Error(Exit::failed, "network", text::join(failures, "; "));
}

}  // namespace fa_doctor::commands
