#include "fa_doctor/install/listed_wishes.hpp"

#include <fmt/core.h>

#include "fa_doctor/install/goal.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {
namespace {

bool holds_here(const ListedRequirement& listed, MarkerValues markers) {
    markers["extra"] = "";
    const auto holds = decide_marker(listed.requirement.marker, markers);
    if (!holds)
        throw cannot_honour(listed.source, fmt::format("the marker '{}' cannot be decided", listed.requirement.marker));
    return *holds;
}

plan::RequestItem wish_of(const ListedRequirement& listed, const Knowledge& knowledge) {
    plan::RequestItem wish{.requirement = listed.requirement,
                           .why = listed.source.empty() ? "it was asked for" : listed.source,
                           .required_by = listed.source,
                           .is_direct = true,
                           .is_editable = listed.is_editable,
                           .hashes = listed.hashes};
    auto& requirement = wish.requirement;
    requirement.marker.clear();
    if (requirement.url.empty()) {
        requirement.name = knowledge.packages.real_name(requirement.name);
        return wish;
    }
    const auto place = std::string(text::before(requirement.url, "#"));
    if (place.starts_with("file://") && !sys::exists(url::to_path(place))) {
        throw cannot_honour(listed.source, url::to_path(place) + " does not exist");
    }
    if (WheelName::parse(url::file_name(place))) {
        wish.wheel = named_wheel(requirement.url, knowledge);
        if (wish.wheel->name.package() != requirement.name) {
            throw cannot_honour(listed.source, fmt::format("it names {}, and its URL is of {}", requirement.name,
                                                           wish.wheel->name.package()));
        }
    } else if (requirement.name == "torch" || plan::is_chosen_here(requirement.name, knowledge)) {
        throw cannot_honour(listed.source,
                            fmt::format("{0} would have to be compiled from there: ask for a wheel of it, or leave it "
                                        "out and run `install --from-source FOLDER` afterwards",
                                        requirement.name));
    }
    return wish;
}

/// What `--no-binary` asks cannot be had for a package whose wheel we choose.
void require_wheels_allowed(const RequirementList& list, const plan::Request& wishes, const Knowledge& knowledge) {
    for (const auto& option : list.options) {
        for (const auto word :
             option.name == "--no-binary" ? text::split(option.value, ',') : std::vector<std::string_view>()) {
            for (const auto& wish : wishes.packages) {
                const auto& name = wish.package();
                if ((word != ":all:" && normalize_name(word) != name) ||
                    (name != "torch" && !plan::is_chosen_here(name, knowledge)))
                    continue;
                throw cannot_honour(
                    option.source,
                    fmt::format("--no-binary forbids a wheel of {}; `install --from-source` compiles one", name));
            }
        }
    }
}

/// The list's places for packages, without an index that only lines for other machines name.
std::vector<RequirementList::Option> index_options_of(const RequirementList& list, const MarkerValues& markers) {
    std::vector<RequirementList::Option> options;
    const auto add = [&](const char* name, const std::string& place) {
        bool is_named = false;
        bool is_named_here = false;
        for (const auto& listed : list.requirements) {
            is_named = is_named || listed.index == place;
            is_named_here = is_named_here || (listed.index == place && holds_here(listed, markers));
        }
        if (!is_named || is_named_here) options.push_back({.name = name, .value = place});
    };
    for (const auto& place : list.find_links) add("--find-links", place);
    for (const auto& place : list.extra_indexes) add("--extra-index-url", place);
    if (!list.index.empty()) options.push_back({.name = "--index-url", .value = list.index});
    if (list.no_index) options.push_back({.name = "--no-index"});
    return options;
}

/// Where the address is a folder of PyTorch's index or of a copy of it, torch is to come from there.
void take_torch_folder(const std::string& address, plan::Request& wishes, const Environment& environment,
                       const Knowledge& knowledge) {
    const auto folder = text::before(text::after(address, "/whl/"), "/");
    if (folder == "cpu" || BuildLabel::parse(folder).cuda_minor) wishes.torch_folder = folder;
    if (!folder.starts_with("rocm") && folder != "xpu" && folder != "nightly" && folder != "test") return;
    const auto* torch = wishes.find("torch");
    const bool is_settled = torch == nullptr
                                ? environment.torch || plan::tied_packages(wishes, knowledge).empty()
                                : torch->wheel || text::contains(torch->requirement.specifier.str(), "+") ||
                                      plan::is_met_by_present_torch(*torch, environment);
    if (is_settled) return;
    throw input_error(
        fmt::format("fa-doctor cannot choose among the builds of torch at {}: install torch from there "
                    "first, or name the build in full, as in torch==2.8.0+rocm6.4",
                    address));
}

}  // namespace

plan::Request wishes_of(const RequirementList& list, const Environment& environment, const Knowledge& knowledge) {
    if (list.python && !list.python->requirement.specifier.contains(environment.python->version.base_version())) {
        throw cannot_honour(list.python->source,
                            fmt::format("the project needs Python{}, not {}", list.python->requirement.specifier.str(),
                                        environment.python->version.str()));
    }
    const auto markers = environment.marker_values();
    const auto has_hashes = [](const ListedRequirement& listed) { return !listed.hashes.empty(); };
    plan::Request wishes{.lists_every_hash = list.require_hashes || std::ranges::any_of(list.requirements, has_hashes)};
    for (const auto& listed : list.requirements) {
        if (!holds_here(listed, markers)) continue;
        auto wish = wish_of(listed, knowledge);
        const auto* earlier = wishes.find(wish.package());
        if (earlier != nullptr && !earlier->requirement.specifier.overlaps(wish.requirement.specifier)) {
            throw cannot_honour(listed.source,
                                fmt::format("{} contradicts {}{}", wish.requirement.str(), earlier->requirement.str(),
                                            earlier->required_by.empty() ? "" : " in " + earlier->required_by));
        }
        const bool has_own_hash =
            has_hashes(listed) || text::contains(listed.requirement.url, "#sha256=") || earlier != nullptr;
        if (wishes.lists_every_hash && !has_own_hash)
            throw cannot_honour(listed.source, wish.requirement.str() + " has no --hash, and other lines have");
        wishes.add(std::move(wish));
    }
    for (const auto& listed : list.constraints) {
        if (!holds_here(listed, markers)) continue;
        const auto& requirement = listed.requirement;
        const auto wheel = WheelName::parse(url::file_name(requirement.url));
        if (!requirement.url.empty() && !wheel)
            throw cannot_honour(listed.source, "a constraint is a range of versions, or a wheel");
        wishes.constraints.push_back(
            {.package = requirement.name,
             .set_by = listed.source,
             .range = wheel ? Specifier("==" + wheel->version.public_version().str()) : requirement.specifier});
    }
    wishes.index_options = index_options_of(list, markers);
    for (const auto& option : wishes.index_options) take_torch_folder(option.value, wishes, environment, knowledge);
    for (const auto& listed : list.requirements) {
        if (listed.requirement.name == "torch" && holds_here(listed, markers))
            take_torch_folder(listed.index, wishes, environment, knowledge);
    }
    require_wheels_allowed(list, wishes, knowledge);
    return wishes;
}

}  // namespace fa_doctor::install
