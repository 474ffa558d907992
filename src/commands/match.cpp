#include "fa_doctor/commands/commands.hpp"
#include "fa_doctor/commands/machines.hpp"
#include "fa_doctor/commands/wheels.hpp"
#include "fa_doctor/diagnose/choice.hpp"
#include "fa_doctor/diagnose/review.hpp"
#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::commands {
namespace {

std::string snippet_address(const Wheel& wheel, const MatchRequest& request) {
    if (wheel.url().empty() && request.format == SnippetFormat::url) {
        throw Error(Exit::failed, request.network.offline ? "offline" : "network",
                    "only the installer's package index knows the address of " + wheel.name.filename() +
                        ", and it could not be asked");
    }
    // A pin by version works with whichever index the file's reader uses.
    if (request.format != SnippetFormat::url && wheel.release->is_installers_index && wheel.release->folder.empty())
        return "";
    auto address = request.network.sources_for(wheel.url()).front();
    if (request.format != SnippetFormat::url && !url::is_remote(address) && !is_utf8(url::to_path(address))) {
        throw input_error("this --format needs a path in UTF-8; rename or move " + url::to_path(address));
    }
    return address;
}

}  // namespace

void run(const MatchRequest& request, const Catalog& catalog, Result& result) {
    result.snippet_format = request.format;
    result.lists_candidates = request.list_all;
    auto query = make_query(request.requirement, request.wheels, catalog);
    auto machines = find_machines(request.machine, {.packages = {query.package()}}, catalog);
    const auto& nodes = result.nodes = std::move(machines.nodes);
    require_facts_for_matching(nodes);
    auto network = request.network;
    index::Sources sources(request.wheels.sources, network, catalog, nodes,
                           local_index_finder(request.machine.python, request.wheels.sources, network, catalog));
    const auto wheels = sources.supply();
    query.requirement.name = match::name_for_cuda(query.requirement, nodes.front(), wheels, catalog);
    const auto choose_after = [&](index::Refresh refresh) {
        const bool has_news = sources.refresh({query.package()}, refresh) || refresh == index::Refresh::added_only;
        return has_news ? std::optional(match::choose(wheels, nodes, query, catalog,
                                                      request.list_all ? match::Listing::all : match::Listing::best))
                        : std::nullopt;
    };
    auto choice = *choose_after(index::Refresh::added_only);
    // The built-in list of PyPI has no addresses.
    const bool lacks_address =
        choice.chosen && choice.chosen->wheel.url().empty() && request.format == SnippetFormat::url;
    if (choice.matchable && (!choice.is_sure() || lacks_address)) {
        if (auto again = choose_after(lacks_address ? index::Refresh::when_stale : index::Refresh::unasked))
            choice = std::move(*again);
    }
    if (choice.chosen && request.format != SnippetFormat::none) {
        result.snippet_address = snippet_address(choice.chosen->wheel, request);
        result.snippet_extras = match::extras_for(query.requirement, nodes.front(), catalog);
    }
    if (!choice.chosen) result.exit = Exit::no;

    auto findings = machines.findings;
    append(findings, diagnose::check_prerequisites_for_choice(choice, nodes, catalog));
    append(findings, sources.findings());
    append(findings, diagnose::check_choice(choice, nodes, catalog));
    append(findings, diagnose::check_undeclared_needs(choice, wheels, nodes, catalog));
    result.choice = std::move(choice);
    result.advice = plan::advise(diagnose::in_order(findings), {.nodes = nodes,
                                                                .catalog = catalog,
                                                                .wheels = wheels,
                                                                .choice = &*result.choice,
                                                                .offers_install = machines.here.has_value()});
}

}  // namespace fa_doctor::commands
