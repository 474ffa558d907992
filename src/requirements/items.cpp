#include "fa_doctor/requirements/items.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/plan/diff.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/plan/tools.hpp"
#include "fa_doctor/requirements/named_wheel.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::requirements {
namespace {

bool holds_here(const ListedRequirement& listed, MarkerValues markers) {
    markers["extra"] = listed.extra;
    const auto holds = decide_marker(listed.requirement.marker, markers);
    if (!holds)
        throw cannot_honour(listed.source, fmt::format("the marker '{}' cannot be decided", listed.requirement.marker));
    return *holds;
}

/// Keeps the files that fit. torch and a served package get their wheel by its URL, so that it is vetted; where the
/// lock has only the source of a served package, a publisher's wheel of that version is taken.
void take_locked(LockedPackage package, const Environment& environment, const Catalog& catalog,
                 plan::RequestItem& item) {
    std::erase_if(package.files, [&](const PackageFile& file) {
        const auto wheel = WheelName::parse(url::file_name(file.url));
        return wheel && !environment.can_install(*wheel);
    });
    if (package.files.empty())
        throw cannot_honour(item.required_by, fmt::format("the lock has no file of {} {} for this Python and platform",
                                                          package.name, package.version));
    const bool is_from_index = package.source == LockedPackage::Source::index;
    const bool is_ours = plan::is_selected_by_us(package.name, catalog);
    const auto present = environment.installed_version(package.name);
    const bool is_installed = present && item.requirement.specifier.contains(*present);
    if (!is_from_index || (is_ours && package.best_file().is_wheel() && !is_installed))
        item.requirement.url = plan::address_of(package);
    package.is_editable = item.is_editable;
    if (!is_ours) item.locked = std::move(package);
}

/// The served package whose own repository this is.
const catalog::PackageSpec* spec_of_repository(const std::string& address, const Catalog& catalog) {
    const auto repository = url::repository_of(address);
    if (!repository || !text::lower(url::without_credentials(repository->address)).starts_with("https://github.com/") ||
        !url::fragment(address, "subdirectory").empty())
        return nullptr;
    for (const auto* spec : catalog.packages.mentioning("repositories = ")) {
        if (std::ranges::count(spec->repositories, repository->path(), text::lower) > 0) return spec;
    }
    return nullptr;
}

/// A release tag gets that release's wheel, and is compiled only where none fits.
void take_repository(const catalog::PackageSpec& spec, bool from_source, plan::RequestItem& item) {
    auto& requirement = item.requirement;
    const auto revision = url::repository_of(requirement.url)->revision;
    const auto release = text::contains(revision, ".") ? Version::parse(revision) : std::nullopt;
    if (spec.installer_fallback && (!release || from_source)) return;  // it is compiled as any other source is
    requirement.name = spec.name;
    item.source = {.address = requirement.url,
                   .metadata = {.name = spec.name, .version = release ? release->str() : ""},
                   .is_immutable = release || revision.size() == 40,
                   .imports_torch = true};
    item.compile = plan::Compile::always;
    if (!release || from_source) return;
    item.compile = plan::Compile::if_no_wheel_fits;
    item.why += "; the release that its git tag " + revision + " names";
    requirement.specifier = Specifier("==" + release->str());
    requirement.url.clear();
}

plan::RequestItem item_of(const ListedRequirement& listed, bool from_source, const Environment& environment,
                          const Catalog& catalog) {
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
    item.is_project = listed.is_project;
    if (listed.locked) take_locked(*listed.locked, environment, catalog, item);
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
    } else if (const auto* spec = spec_of_repository(requirement.url, catalog);
               spec != nullptr && has(Strings{"", spec->name}, catalog.packages.real_name(requirement.name))) {
        take_repository(*spec, from_source, item);
    }
    return item;
}

/// With the command that makes an environment of the newest usual Python in the range.
Error needs_other_python(const RequirementList& list, const Environment& environment) {
    const auto& range = list.python->requirement.specifier;
    auto message = fmt::format("the project needs Python{}, not {}", range.str(), environment.python->version.str());
    for (const auto series : plan::usual_pythons()) {
        if (!range.overlaps(Specifier("==" + series.str() + ".*")) || series == environment.python->version.series())
            continue;
        const bool is_conda =
            environment.python->kind == Python::Kind::conda || (!list.conda.specs.empty() && sys::which("conda"));
        return cannot_honour(list.python->source, fmt::format("{}. Make such an environment, and then add --python {}",
                                                              message, plan::environment_folder(series)))
            .with(plan::environment_command(series, is_conda));
    }
    return cannot_honour(list.python->source, message);
}

/// What `--no-binary` asks cannot be had for a package whose wheel we choose.
void require_wheels_allowed(const RequirementList& list, const plan::Request& request, const Catalog& catalog) {
    for (const auto& option : list.options) {
        for (const auto word :
             option.name == "--no-binary" ? text::split(option.value, ',') : std::vector<std::string_view>()) {
            for (const auto& item : request.packages) {
                const auto& name = item.package();
                if ((word != ":all:" && normalize_name(word) != name) || !plan::is_selected_by_us(name, catalog))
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
    if (list.python && !list.python->requirement.specifier.contains(environment.python->version.base_version()))
        throw needs_other_python(list, environment);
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
        auto item = item_of(listed, from_source, environment, catalog);
        for (const auto& file :
             item.locked&& request.lists_every_hash ? item.locked->files : std::vector<PackageFile>()) {
            if (!file.sha256.empty()) item.hashes.push_back(file.sha256);
        }
        const auto* earlier = item.package().empty() ? nullptr : request.find(item.package());
        if (earlier != nullptr && !earlier->requirement.specifier.overlaps(item.requirement.specifier)) {
            throw cannot_honour(listed.source,
                                fmt::format("{} contradicts {}{}", item.requirement.str(), earlier->requirement.str(),
                                            earlier->required_by.empty() ? "" : " in " + earlier->required_by));
        }
        const bool has_own_hash = !item.hashes.empty() || item.is_project ||
                                  !url::fragment(item.requirement.url, "sha256").empty() || earlier != nullptr ||
                                  std::ranges::any_of(list.constraints, [&](const auto& each) {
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
    request.preferred_cuda = list.cuda;
    if (list.is_cpu_only) request.torch_backend = "cpu";
    for (const auto& option : request.index_options) take_torch_backend(option.value, request, environment, catalog);
    for (const auto& listed : list.requirements) {
        if (listed.requirement.name == "torch" && holds_here(listed, markers))
            take_torch_backend(listed.index, request, environment, catalog);
    }
    require_wheels_allowed(list, request, catalog);
    return request;
}

}  // namespace fa_doctor::requirements
