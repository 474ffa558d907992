#include "fa_doctor/index/sources.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/pages.hpp"
#include "fa_doctor/index/refresh.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

using Kind = catalog::Publisher::Kind;

constexpr size_t room_for_wheels = 2000;  // room that is never used costs nothing, and growing touches each page twice
constexpr size_t recent_torch_releases = 8;

std::vector<TorchTarget> targets_of(const std::vector<Environment>& nodes, const Catalog& catalog) {
    std::vector<TorchTarget> targets;
    for (const auto& node : nodes) {
        if (!node.torch) continue;
        const auto& torch = *node.torch;
        const auto device =
            torch.rocm.empty() ? torch.other_device()
                               : "rocm" + Series::parse(text::first_dotted_number(torch.rocm)).value_or(Series()).str();
        targets.push_back({.torch = torch.version.base_version(),
                           .folder = torch.cuda ? cuda_label(*torch.cuda) : device,
                           .python = node.python ? std::optional(node.python->version.series()) : std::nullopt});
    }
    if (!nodes.empty()) return targets;
    const auto& releases = catalog.torch.releases();
    for (auto release = releases.end() - recent_torch_releases; release != releases.end(); ++release) {
        targets.push_back({.torch = release->newest, .folder = "cpu"});
        for (const auto cuda : release->cudas)
            targets.push_back({.torch = release->newest, .folder = cuda_label(cuda)});
    }
    return targets;
}

Source local_source(const std::string& place) {
    const auto path = local_path(place);
    if (!sys::exists(path)) throw input_error(fmt::format("--find-links {}: no such folder or page", place));
    return {.status = {.kind = "folder", .name = path, .state = "local"}, .is_named = true, .address = path};
}

/// Drops the pages of all indexes but the first that has the project.
void keep_first_index(StoredListing& listing, const Strings& pages) {
    for (const auto& address : pages) {
        const auto page = earlier_page(listing.contents, address);
        if (count_in_table(page.table, "") == 0 || !torch_backend_of(address).empty()) continue;
        listing.contents = page.text(address);
        return;
    }
}

bool was_asked(const Source& source) { return source.status.state == "refreshed" || !source.status.error.empty(); }

}  // namespace

std::string torch_backend_of(std::string_view address) {
    auto path = text::after(address, "/whl/");
    const auto channel = text::consume(path, "nightly/") ? "nightly/" : text::consume(path, "test/") ? "test/" : "";
    const auto folder = text::before(path, "/");
    const auto label = BuildLabel::parse(folder);
    // PyG's pages are called /whl/torch-2.5.0+cu124.html.
    return !folder.starts_with("torch") && (label.cuda_minor || !label.other_device.empty())
               ? channel + std::string(folder)
               : "";
}

Strings general_extra_indexes(const SourceOptions& sources, const InstallerIndexes& installers) {
    auto extras = sources.extra_indexes;
    std::erase_if(extras, [](const std::string& address) { return !torch_backend_of(address).empty(); });
    return extras.empty() && installers.urls.empty() ? sources.extra_indexes : extras;
}

Sources::Sources(SourceOptions options, const net::Settings& settings, const Catalog& catalog,
                 const std::vector<Environment>& nodes, IndexFinder find_indexes)
    : options_(std::move(options)),
      settings_(settings),
      catalog_(catalog),
      targets_(targets_of(nodes, catalog)),
      find_indexes_(std::move(find_indexes)),
      facts_(settings, catalog) {
    for (const auto& node : nodes) add_once(platforms_, node.platform);
}

Source* Sources::open(Source source) {
    const auto known = std::ranges::find_if(sources_, [&](const Source& other) {
        return other.publisher == source.publisher && other.status.kind == source.status.kind &&
               other.address == source.address && other.project == source.project;
    });
    if (known != sources_.end()) return &*known;
    if (source.status.kind == "folder") {
        source.local = read_bundle(source.address);
    } else if (!source.is_of_kind(Kind::fixed)) {
        source.load(settings_.cache_folder);
    }
    return &sources_.emplace_back(std::move(source));
}

std::vector<Source*> Sources::sources_of(const std::string& package) {
    std::vector<Source*> found;
    for (const auto& place : options_.find_links) {
        add_once(found, open(url::is_remote(place) ? added_source("page", place) : local_source(place)));
    }
    if (const auto tied = options_.tied.find(package);
        tied != options_.tied.end() && torch_backend_of(tied->second).empty())
        return {open(added_source("index", tied->second, package))};
    for (const auto& address : options_.extra_indexes) {
        if (torch_backend_of(address).empty() || catalog_.packages.has_wheels(package))
            add_once(found, open(added_source("index", address, package)));
    }
    for (const auto& repository : options_.github) {
        const auto* known = catalog_.publishers.find(repository);
        auto* source = open(known != nullptr ? published_source(*known, package, targets_, catalog_)
                                             : added_source("github", repository));
        source->is_named = source->status.is_essential = true;
        add_once(found, source);
    }
    for (const auto& name : catalog_.packages.publishers_of(package)) {
        const auto& publisher = *catalog_.publishers.find_by_name(name);
        const auto serves = [&](const std::string& platform) {
            return text::glob_matches(publisher.platforms, platform);
        };
        if (!platforms_.empty() && std::ranges::none_of(platforms_, serves)) continue;
        if (publisher.kind == Kind::installer ? options_.no_index && options_.index.empty() : options_.no_publishers)
            continue;
        auto source = published_source(publisher, package, targets_, catalog_);
        if (text::contains(publisher.address, "{") && !publisher.torch.empty() && source.pages.empty()) continue;
        if (options_.no_publishers) {
            source.built_in = {};
            source.status.state = "never fetched";
            source.status.date.clear();
        }
        add_once(found, open(std::move(source)));
    }
    return found;
}

bool Sources::is_due(const Source& source, const std::string& package, Refresh refresh) const {
    if (refresh == Refresh::none || source.status.kind == "folder" || source.is_of_kind(Kind::fixed) ||
        was_asked(source)) {
        return false;
    }
    if (refresh == Refresh::everything) return true;
    if (settings_.offline && (source.has_list() || !source.is_named)) return false;
    if (refresh == Refresh::added_only && (!source.is_named || !source.built_in.empty())) return false;
    if (refresh == Refresh::unasked) {
        const bool is_mirrored =
            !source.pages.empty() && settings_.sources_for_list(source.pages.front()).front() != source.pages.front();
        return !source.has_all_pages() && source.publisher != nullptr &&
               (is_mirrored || source.publisher->is_official_for(package));
    }
    if (source.status.kind != "github" || !source.stored)
        return true;  // other servers are asked each time, with an ETag
    if (!source.stored->has_all_packages && !catalog_.packages.is_always_checked(package)) return true;
    // GitHub rations requests, so its listings are kept for a day.
    return source.stored->is_a_day_old();
}

const Strings& Sources::installer_indexes() {
    if (!installer_indexes_) installer_indexes_ = find_indexes_ ? find_indexes_() : InstallerIndexes();
    return installer_indexes_->urls;
}

bool Sources::refresh(const Strings& packages, Refresh refresh) {
    const bool is_update = refresh == Refresh::everything;
    std::vector<Source*> due;
    for (const auto& package : packages) {
        for (auto* source : sources_of(package)) {
            if (is_due(*source, package, refresh)) add_once(due, source);
        }
    }
    std::vector<RefreshOrder> orders;
    for (auto* source : due) {
        const bool is_installers = source->is_of_kind(Kind::installer);
        if (is_installers) {
            for (const auto& index : installer_indexes()) source->pages.push_back(project_page(index, source->project));
            // The cache may hold the list of another environment's index, whose files are not to be used.
            if (source->stored && !source->has_all_pages()) source->stored.reset();
        }
        orders.push_back({.source = source,
                          .is_optional = !is_update && !is_installers && (source->has_list() || !source->is_named)});
    }
    auto results = refresh_listings(settings_, orders, catalog_);
    for (size_t index = 0; index < due.size(); ++index) {
        auto& source = *due[index];
        auto& [listing, error] = results[index];
        // A listing that was fetched is good for this run, even if the cache would not take it.
        if (error && (is_update || !listing)) source.status.error = error->what();
        if (listing && source.is_of_kind(Kind::installer) && installer_indexes_->takes_first)
            keep_first_index(*listing, source.pages);
        if (listing) source.take(std::move(*listing), "refreshed");
        if (!is_update && source.is_named && !source.has_list()) throw Error(*error);
    }
    return !due.empty();
}

std::vector<Wheel> Sources::wheels(const std::string& package, const WheelFilter& keep) {
    refresh({package}, on_demand_);
    std::vector<Wheel> found;
    auto sources = sources_of(package);
    if (catalog_.packages.has_wheels(package)) found.reserve(room_for_wheels);
    if (const auto first = std::ranges::find_if(sources, [&](const Source* each) { return is_only_source(*each); });
        first != sources.end())
        std::erase_if(sources, [only = *first](const Source* each) {
            return each != only && (each->status.kind == "index" || !each->is_named);
        });
    for (const auto* source : sources) source->read(package, keep, found, catalog_);
    facts_.recall(package, found);
    return found;
}

/// Under uv's first-index rule, a package on an index of the user's is not displaced by a public one.
bool Sources::is_only_source(const Source& source) const {
    const bool takes_first = options_.takes_first_index || (installer_indexes_ && installer_indexes_->takes_first);
    if (!takes_first || source.status.kind != "index" || source.count_wheels() == 0) return false;
    if (source.publisher == nullptr) return torch_backend_of(source.address).empty();
    return source.is_of_kind(Kind::installer) && !source.pages.empty() &&
           !has_page(source.table(), source.pages.back());
}

/// A run that did not fetch a list does not fetch parts of its wheels either.
bool Sources::may_read_remotely(const Wheel& wheel) const {
    const auto lists_it = [&](const Source& source) {
        const bool is_live = source.status.state == "refreshed" || source.is_named || on_demand_ >= Refresh::when_stale;
        return is_live && source.status.name == wheel.release->publisher;
    };
    return !settings_.offline && std::ranges::any_of(sources_, lists_it);
}

void Sources::look_inside_new_builds() {
    for (const auto& source : sources_) {
        if (!source.is_of_kind(Kind::installer) || source.status.state != "refreshed") continue;
        std::vector<Wheel> listed;
        source.read(source.project, any_wheel, listed, catalog_);
        facts_.recall(source.project, listed);
        facts_.look_inside(newest_unread_builds(listed, most_new_builds));
    }
}

std::vector<match::UnaskedList> Sources::unasked(const Requirement& requirement) {
    const auto& package = requirement.name;
    std::vector<match::UnaskedList> lists;
    for (auto* source : sources_of(package)) {
        const std::string since(table_header(source->built_in, "since"));
        source->lacks_wanted = !since.empty() && !requirement.specifier.overlaps(Specifier(">=" + since));
        const auto* publisher = source->publisher;
        if (publisher == nullptr || source->has_all_pages() || was_asked(*source)) continue;
        const bool is_official = publisher->is_official_for(package);
        if (!is_official && catalog_.packages.is_always_checked(package)) continue;  // the built-in lists cover it
        lists.push_back({.publisher = publisher->label, .is_official = is_official, .has_older = source->lacks_wanted});
    }
    return lists;
}

match::CandidateProvider Sources::supply() {
    const auto look_inside = [this](std::vector<Wheel*> wheels) {
        for (auto* wheel : wheels) {
            if (!wheel->url().starts_with("file:") && !may_read_remotely(*wheel))
                wheel->facts = std::make_shared<WheelFacts>();
        }
        std::erase_if(wheels, [](const Wheel* wheel) { return wheel->facts != nullptr; });
        facts_.look_inside(wheels);
    };
    return {.find = std::bind_front(&Sources::wheels, this),
            .look_inside = look_inside,
            .unasked = std::bind_front(&Sources::unasked, this),
            .includes_built_in = !options_.no_publishers};
}

std::vector<SourceStatus> Sources::statuses() const {
    const Strings states{"never fetched", "built-in", "cached", "refreshed", "local"};
    std::vector<SourceStatus> all;
    for (const auto& source : sources_) {
        auto same = std::ranges::find_if(
            all, [&](const auto& each) { return each.name == source.status.name && each.kind == source.status.kind; });
        if (same == all.end()) same = all.insert(all.end(), source.status);
        same->wheels += source.count_wheels();
        same->date = std::max(same->date, source.status.date);
        if (std::ranges::find(states, source.status.state) > std::ranges::find(states, same->state))
            same->state = source.status.state;
        if (same->error.empty()) same->error = source.status.error;
    }
    return all;
}

Findings Sources::findings() const {
    Finding stale{
        .code = Code::index_stale, .severity = Severity::note, .summary = "the list of wheels could not be refreshed"};
    Strings told;
    for (const auto& source : sources_) {
        const auto& status = source.status;
        if (status.error.empty() || has(told, status.name)) continue;
        told.push_back(status.name);
        if (status.is_essential || !source.publisher->official_for.empty()) stale.severity = Severity::warning;
        add_once(stale.evidence, status.error);
        stale.evidence.push_back(status.date.empty()
                                     ? status.name + " was never fetched"
                                     : fmt::format("using the list of {} from {}", status.name, status.date));
    }
    auto findings = told.empty() ? Findings() : Findings{stale};
    for (const auto& source : sources_) append(findings, source.local.warnings);
    return findings;
}

Strings add_stored_sources(SourceOptions& options, const std::string& cache_folder, const Catalog& catalog) {
    Strings projects;
    for (const auto& path : options.no_publishers ? Strings() : stored_listing_paths(cache_folder)) {
        const auto stored = load_listing(path);
        if (!stored || stored->is_built_in || catalog.publishers.find(stored->source) != nullptr) continue;
        if (stored->kind == "github") add_once(options.github, stored->source);
        if (stored->kind == "index") add_once(options.extra_indexes, stored->source);
        if (stored->kind == "page") add_once(options.find_links, stored->source);
        if (!stored->project.empty()) add_once(projects, stored->project);
    }
    return projects;
}

}  // namespace fa_doctor::index
