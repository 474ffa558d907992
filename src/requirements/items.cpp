#include "fa_doctor/requirements/items.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/probe/source_tree.hpp"
#include "fa_doctor/requirements/named_wheel.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::requirements {
namespace {

bool holds_here(const ListedRequirement& listed, MarkerValues markers) {
    markers["extra"] = "";
    const auto holds = decide_marker(listed.requirement.marker, markers);
    if (!holds)
        throw cannot_honour(listed.source, fmt::format("the marker '{}' cannot be decided", listed.requirement.marker));
    return *holds;
}

plan::RequestItem item_of(const ListedRequirement& listed, bool from_source, const Catalog& catalog) {
    plan::RequestItem item{.requirement = listed.requirement,
                           .why = listed.source.empty() ? "it was asked for" : listed.source,
                           .required_by = listed.source,
                           .is_direct = true,
                           .is_editable = listed.is_editable,
                           .hashes = listed.hashes,
                           .index = listed.index};
    append(item.hashes, listed.other_hashes);
    item.config_settings = listed.config_settings;
    auto& requirement = item.requirement;
    requirement.marker.clear();
    if (requirement.url.empty()) {
        requirement.name = catalog.packages.real_name(requirement.name);
        return item;
    }
    const auto place = std::string(text::before(requirement.url, "#"));
    if (place.starts_with("file://") && !sys::exists(url::to_path(place))) {
        throw cannot_honour(listed.source,
                            url::to_path(place) + (place.ends_with(".whl") ? ": no such file" : " does not exist"));
    }
    if (WheelName::parse(url::file_name(place))) {
        item.wheel = named_wheel(requirement.url, catalog);
        if (item.wheel->name.package() != requirement.name) {
            throw cannot_honour(listed.source, fmt::format("it names {}, and its URL is of {}", requirement.name,
                                                           item.wheel->name.package()));
        }
    } else if (from_source && place.starts_with("file://") && !listed.is_editable) {
        requirement.name = probe::package_of_source(url::to_path(place));
        if (requirement.name == "torch") throw usage_error("torch is never compiled here");
        item.compile = plan::Compile::always;
    } else if (requirement.name == "torch" || plan::is_served(requirement.name, catalog)) {
        throw cannot_honour(listed.source,
                            fmt::format("{0} would have to be compiled from there: ask for a wheel of it, or leave it "
                                        "out and run `install --from-source FOLDER` afterwards",
                                        requirement.name));
    }
    return item;
}

/// What `--no-binary` asks cannot be had for a package whose wheel we choose.
void require_wheels_allowed(const RequirementList& list, const plan::Request& request, const Catalog& catalog) {
    for (const auto& option : list.options) {
        for (const auto word :
             option.name == "--no-binary" ? text::split(option.value, ',') : std::vector<std::string_view>()) {
            for (const auto& item : request.packages) {
                const auto& name = item.package();
                if ((word != ":all:" && normalize_name(word) != name) ||
                    (name != "torch" && !plan::is_served(name, catalog)))
                    continue;
                throw cannot_honour(
                    option.source,
                    fmt::format("--no-binary forbids a wheel of {}; `install --from-source` compiles one", name));
            }
        }
    }
}

/// The list's places for packages, and its options, as pip spells them.
std::vector<RequirementList::Option> index_options_of(const RequirementList& list) {
    std::vector<RequirementList::Option> options;
    for (const auto& place : list.find_links) options.push_back({.name = "--find-links", .value = place});
    for (const auto& place : list.extra_indexes) options.push_back({.name = "--extra-index-url", .value = place});
    if (!list.index.empty()) options.push_back({.name = "--index-url", .value = list.index});
    if (list.no_index) options.push_back({.name = "--no-index"});
    append(options, list.options);
    return options;
}

/// Where the address is a folder of PyTorch's index or of a copy of it, torch is to come from there.
void take_torch_backend(const std::string& address, plan::Request& request, const Environment& environment,
                        const Catalog& catalog) {
    const auto folder = index::torch_backend_of(address);
    if (folder.empty()) return;
    request.torch_indexes[folder] = address.substr(0, address.find_last_not_of('/') + 1);
    if (folder == "cpu" || folder.starts_with("cu")) return void(request.torch_backend = folder);
    const auto* torch = request.find("torch");
    const bool is_settled = torch == nullptr
                                ? environment.torch || plan::tied_packages(request, catalog).empty()
                                : torch->wheel || text::contains(torch->requirement.specifier.str(), "+") ||
                                      plan::is_met_by_present_torch(*torch, environment);
    if (is_settled) return;
    throw input_error(
        fmt::format("fa-doctor cannot choose among the builds of torch at {}: install torch from there "
                    "first, or name the build in full, as in torch==2.8.0+rocm6.4",
                    address));
}

}  // namespace

plan::Request request_of(const RequirementList& list, bool from_source, const Environment& environment,
                         const Catalog& catalog) {
    if (list.python && !list.python->requirement.specifier.contains(environment.python->version.base_version())) {
        throw cannot_honour(list.python->source,
                            fmt::format("the project needs Python{}, not {}", list.python->requirement.specifier.str(),
                                        environment.python->version.str()));
    }
    for (const auto& option : list.ignored_options)
        sys::log_info(fmt::format("{}: {} is ignored there, as pip ignores it", option.source, option.name));
    const auto markers = environment.marker_values();
    const auto has_hashes = [](const ListedRequirement& listed) {
        return !listed.hashes.empty() || !listed.other_hashes.empty();
    };
    plan::Request request{.lists_every_hash =
                              list.require_hashes || std::ranges::any_of(list.requirements, has_hashes)};
    for (const auto& listed : list.overrides) {
        if (!holds_here(listed, markers)) continue;
        const auto& requirement = request.overrides.emplace_back(listed.requirement);
        // As a constraint, it also binds our own choice of torch and its wheels.
        request.constraints.push_back(
            {.package = requirement.name, .required_by = listed.source, .range = requirement.specifier});
    }
    for (auto listed : list.requirements) {
        if (!holds_here(listed, markers)) continue;
        if (request.is_overridden(listed.requirement.name)) listed.requirement.specifier = {};
        auto item = item_of(listed, from_source, catalog);
        const auto* earlier = request.find(item.package());
        if (earlier != nullptr && !earlier->requirement.specifier.overlaps(item.requirement.specifier)) {
            throw cannot_honour(listed.source,
                                fmt::format("{} contradicts {}{}", item.requirement.str(), earlier->requirement.str(),
                                            earlier->required_by.empty() ? "" : " in " + earlier->required_by));
        }
        const bool has_own_hash = has_hashes(listed) || text::contains(listed.requirement.url, "#sha256=") ||
                                  earlier != nullptr || std::ranges::any_of(list.constraints, [&](const auto& each) {
                                      return each.requirement.name == item.package() && has_hashes(each);
                                  });
        if (request.lists_every_hash && !has_own_hash)
            throw cannot_honour(listed.source,
                                item.requirement.str() + " has no --hash, and " +
                                    (list.require_hashes ? "--require-hashes asks for one" : "other lines have"));
        request.add(std::move(item));
    }
    for (const auto& listed : list.constraints) {
        if (!holds_here(listed, markers)) continue;
        const auto& requirement = listed.requirement;
        if (requirement.name.empty()) throw cannot_honour(listed.source, "a constraint must name its package");
        const auto wheel = WheelName::parse(url::file_name(requirement.url));
        request.constraints.push_back(
            {.package = requirement.name,
             .required_by = listed.source,
             .range = wheel ? Specifier("==" + wheel->version.public_version().str()) : requirement.specifier,
             .url = requirement.url});
        if (has_hashes(listed)) {
            request.constraint_hashes[requirement.name] = listed.hashes;
            append(request.constraint_hashes[requirement.name], listed.other_hashes);
        }
        // An image's constraints may name the very wheels that were installed, and have deleted them since.
        const bool is_there =
            url::is_remote(requirement.url) || sys::exists(url::to_path(text::before(requirement.url, "#")));
        if (wheel && is_there)
            request.constraint_wheels.emplace(requirement.name, named_wheel(requirement.url, catalog));
    }
    request.lists_every_hash = request.lists_every_hash || std::ranges::any_of(request.packages, [&](const auto& item) {
                                   return request.constraint_hashes.contains(item.package());
                               });
    request.index_options = index_options_of(list);
    for (const auto& option : request.index_options) take_torch_backend(option.value, request, environment, catalog);
    for (const auto& listed : list.requirements) {
        if (listed.requirement.name == "torch" && holds_here(listed, markers))
            take_torch_backend(listed.index, request, environment, catalog);
    }
    require_wheels_allowed(list, request, catalog);
    return request;
}

}  // namespace fa_doctor::requirements
