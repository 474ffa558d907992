#include "fa_doctor/resolve/input.hpp"

#include <deque>
#include <set>

#include "fa_doctor/match/dependencies.hpp"
#include "fa_doctor/model/needs.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

/// With its CUDA as a label, it meets both `torch==2.5.1` and `torch==2.5.1+cu124`.
Metadata stand_in_of(const Torch& torch) {
    const auto label = !torch.version.local().empty() ? std::string(torch.version.local())
                       : torch.cuda                   ? cuda_label(*torch.cuda)
                                                      : "";
    return {.name = "torch", .version = torch.pinned_as().str() + (label.empty() ? "" : "+" + label)};
}

/// Its pin on torch is left out, since its name and its symbols have been checked against torch already.
/// A package that is built for whichever torch is at hand has had no such check.
Metadata stand_in_of(Metadata metadata, const plan::RequestItem& item, const Wheel& wheel, const Environment& planned,
                     const Catalog& catalog) {
    metadata.version = wheel.name.version.str();
    metadata = match::with_undeclared_needs(std::move(metadata), catalog);
    const bool is_unchecked = item.source && !plan::is_served(item.package(), catalog);
    return planned.torch && !is_unchecked ? metadata.without("torch") : metadata;
}

/// Leaves out what the resolver could not change anyway: a URL that was followed when the dependency was installed,
/// and a range that is unmet between two packages which both must stay, as conda's often are.
Metadata stand_in_of(const InstalledPackage& package, const InstalledPackages& installed,
                     const Environment& environment, const Catalog& catalog) {
    auto metadata = match::with_undeclared_needs(package.metadata, catalog);
    for (auto& line : metadata.requirements) {
        auto need = Requirement::parse_leniently(line);
        if (!need || !installed.contains(need->name)) continue;
        const bool was_followed = !need->url.empty() && !installed.at(need->name).url.empty();
        const bool both_stay = !environment.is_replaceable(metadata.name) &&
                               (need->name == "torch" || !environment.is_replaceable(need->name));
        const bool is_for_this_torch = need->name == "torch" && plan::is_served(metadata.name, catalog);
        if (was_followed || both_stay || is_for_this_torch)
            line = need->name + (need->extras.empty() ? "" : "[" + need->extras + "]") +
                   (need->marker.empty() ? "" : "; " + need->marker);
    }
    return metadata;
}

/// For a package that is not the resolver's to fetch. One whose version only its build tells meets every lower bound.
void add_given(ResolverInput& input, Metadata metadata) {
    if (metadata.version.empty()) metadata.version = "9999";
    input.requirements.push_back({.requirement = {.name = metadata.name}});
    input.pinned.push_back(std::move(metadata));
}

void add_requirement(ResolverInput& input, const plan::RequestItem& item, const plan::Request& request,
                     const InstalledPackages& installed) {
    if (item.locked) return add_given(input, {.name = item.package(), .version = item.locked->version});
    auto requirement = item.requirement;
    const auto present = installed.find(item.package());
    const auto version = present == installed.end() ? std::nullopt : Version::parse(present->second.metadata.version);
    if (version && item.reinstall == plan::Reinstall::always) input.reinstalled.push_back(item.package());
    // A resolver passes over a pre-release that nothing asks for, and so would take an upgrade backwards.
    if (version && request.upgrade && version->is_prerelease() && requirement.url.empty() &&
        requirement.specifier.contains(*version))
        requirement.specifier = requirement.specifier & Specifier(">=" + version->public_version().str());
    if (!requirement.url.empty()) requirement.specifier = {};
    if (!item.torch_backend.empty()) add_once(input.pages, request.page_of(item));
    input.requirements.push_back({.requirement = std::move(requirement),
                                  .is_editable = item.is_editable,
                                  .index = item.torch_backend.empty() ? item.index : ""});
}

void add_build(ResolverInput& input, const plan::RequestItem& item, const Catalog& catalog) {
    if (item.source) {
        const bool is_served = plan::is_served(item.package(), catalog);
        add_given(input, {.name = item.package(),
                          .version = item.source->metadata.version,
                          .requirements = is_served ? Strings() : item.source->metadata.requirements});
    }
    const auto* spec = catalog.packages.find(item.package());
    for (const auto& name : spec != nullptr ? spec->build.run_time_needs : Strings())
        input.requirements.push_back({.requirement = {.name = name}});
}

}  // namespace

ResolverInput input_for(const plan::Request& request, const plan::Selection& selection,
                        const std::map<std::string, Metadata>& wheels, Pins pins, const InstalledPackages& installed,
                        const Environment& environment, const Catalog& catalog) {
    const auto& planned = selection.nodes.front();
    ResolverInput input{.overrides = request.overrides, .upgrade = request.upgrade};
    const auto add = [&](const plan::RequestItem& item) { add_requirement(input, item, request, installed); };
    for (const auto& item : selection.ordinary) {
        if (pins != Pins::none || item.torch_backend.empty()) add(item);
    }
    for (const auto& item : selection.builds) add_build(input, item, catalog);
    for (auto item : selection.met) {
        item.requirement.extras = match::extras_for(item.requirement, planned, catalog);
        item.requirement.url.clear();
        item.index.clear();
        item.reinstall = plan::Reinstall::never;
        if (request.upgrade && plan::is_served(item.package(), catalog))
            item.requirement.specifier = Specifier("==" + environment.installed_version(item.package())->str());
        if (item.is_direct) add(item);
    }
    for (const auto& [item, choice] : selection.wheels) {
        const auto& wheel = choice.chosen->wheel;
        Requirement requirement{.name = item.package(),
                                .extras = match::extras_for(item.requirement, planned, catalog)};
        // Only the index's own wheels can the resolver choose among by their real metadata.
        if (pins != Pins::selected && wheel.release->is_installers_index) {
            requirement.specifier = item.requirement.specifier;
        } else if (pins == Pins::selected || item.wheel) {
            input.pinned.push_back(stand_in_of(wheels.at(item.package()), item, wheel, planned, catalog));
        } else {
            input.pinned.push_back({.name = item.package(), .version = wheel.name.version.str()});
        }
        input.requirements.push_back({.requirement = std::move(requirement)});
    }
    if (pins == Pins::none) {
        const auto* torch = request.find("torch");
        if (planned.torch)
            input.requirements.push_back(
                {.requirement = {.name = "torch",
                                 .specifier = torch != nullptr ? torch->requirement.specifier.without_local_labels()
                                                               : Specifier()}});
    } else if (selection.torch) {
        add(selection.torch->item);
    } else if (planned.torch && !has(input.reinstalled, "torch")) {
        input.pinned.push_back(stand_in_of(*planned.torch));
        // conda's torch does not say which triton it was built with.
        const auto triton = planned.is_windows() || installed.contains("triton")
                                ? std::nullopt
                                : match::triton_of_torch(planned, catalog);
        const auto* asked = request.find("triton");
        if (triton && (asked == nullptr || asked->requirement.specifier.empty()))
            input.constraints.push_back({.name = "triton", .specifier = Specifier("==" + triton->str())});
    }

    // Where not all can have their newest version, both resolvers favour the requirement that comes first.
    std::ranges::stable_sort(input.requirements, {}, [&](const ListedRequirement& listed) {
        const auto is_it = [&](const plan::RequestItem& item) { return item.package() == listed.requirement.name; };
        return std::ranges::find_if(request.packages, is_it) - request.packages.begin();
    });

    const auto is_pinned = [&](const std::string& name) {
        return std::ranges::count(input.pinned, name, &Metadata::name) > 0;
    };
    for (const auto& [name, package] : installed) {
        const bool goes =
            has(input.reinstalled, name) ||
            std::ranges::count(selection.removals, name, &plan::RequestItem::package) > 0 ||
            std::ranges::count(selection.wheels, name, [](const auto& each) { return each.item.package(); }) > 0;
        if (goes || name == "torch" || !Version::parse(package.metadata.version)) continue;
        input.preferred[name] = package.metadata.version;
        if (package.has_metadata || !Version(package.metadata.version).local().empty())
            input.installed.push_back(stand_in_of(package, installed, environment, catalog));
        const bool is_to_change =
            is_pinned(name) || std::ranges::count(selection.ordinary, name, &plan::RequestItem::package) > 0;
        if (!environment.is_replaceable(name) && !is_to_change)
            input.constraints.push_back({.name = name, .specifier = Specifier("==" + package.metadata.version)});
    }
    for (const auto& limit : request.constraints) {
        const bool is_ours = plan::is_selected_by_us(limit.package, catalog);
        const bool keeps_copy = input.preferred.contains(limit.package) && !limit.range.empty() &&
                                limit.accepts(Version(input.preferred.at(limit.package)));
        if (!is_pinned(limit.package))
            input.constraints.push_back(is_ours || keeps_copy
                                            ? Requirement{.name = limit.package, .specifier = limit.range}
                                            : limit.requirement());
    }
    for (const auto* spec : catalog.packages.mentioning("publishers = ")) {
        const bool is_source_only =
            spec->build.on_pypi && !has(spec->publishers, catalog.publishers.installer_index().name);
        const bool is_left_to_it = std::ranges::count(selection.ordinary, spec->name, &plan::RequestItem::package) > 0;
        if (!plan::is_served(spec->name, catalog) && (!is_source_only || is_left_to_it)) continue;
        input.never_built.push_back(spec->name);
        if (is_source_only) input.source_only.push_back(spec->name);
    }
    return input;
}

bool is_satisfied(const ResolverInput& input, const InstalledPackages& installed, const MarkerValues& markers) {
    std::map<std::string, const Metadata*> stand_ins;
    for (const auto* kind : {&input.installed, &input.pinned}) {
        for (const auto& metadata : *kind) stand_ins[metadata.name] = &metadata;
    }
    std::deque<Requirement> pending;
    for (const auto& listed : input.requirements) pending.push_back(listed.requirement);
    std::set<std::pair<std::string, std::string>> followed;
    for (; !pending.empty(); pending.pop_front()) {
        const auto need = pending.front();
        const auto found = stand_ins.find(need.name);
        const bool is_pinned = std::ranges::count(input.pinned, need.name, &Metadata::name) > 0;
        if (found == stand_ins.end() || !need.url.empty() ||
            (!is_pinned && (input.upgrade || !installed.at(need.name).has_metadata)))
            return false;
        const auto& metadata = *found->second;
        const Version version(metadata.version);
        const auto rules_out = [&](const Requirement& each) {
            return each.name == need.name && (!each.url.empty() || !each.specifier.contains(version));
        };
        if (rules_out(need) || std::ranges::any_of(input.constraints, rules_out)) return false;
        if (!followed.emplace(need.name, need.extras).second) continue;
        const auto is_unread = [&](const std::string& line) {
            auto values = markers;
            values["extra"] = "";
            const auto parsed = Requirement::parse(line);
            return !parsed || !decide_marker(parsed->marker, values);
        };
        const auto python = Specifier::parse(metadata.requires_python);
        if (std::ranges::any_of(metadata.requirements, is_unread) ||
            (is_pinned && python && !python->contains(Version(markers.at("python_full_version")))))
            return false;
        for (auto& next : metadata.needs(markers, need.extras)) pending.push_back(std::move(next));
    }
    return true;
}

bool is_installed(const LockedPackage& package, const InstalledPackages& installed) {
    using Source = LockedPackage::Source;
    const auto found = installed.find(package.name);
    // Only building a folder again can tell whether it has changed.
    if (found == installed.end() || package.source == Source::folder) return false;
    const auto& copy = found->second;
    if (package.source == Source::index || package.files.empty())
        return Version::parse(copy.metadata.version) == Version::parse(package.version);
    const auto& file = package.best_file();
    if (!file.sha256.empty() && !copy.sha256.empty()) return file.sha256 == copy.sha256;
    return url::public_address(copy.url) == url::public_address(file.url);
}

}  // namespace fa_doctor::resolve
