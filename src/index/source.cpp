#include "fa_doctor/index/source.hpp"

#include <fmt/format.h>

#include <map>

#include "fa_doctor/index/pages.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

using Kind = catalog::Publisher::Kind;

/// torch's own folder, and the publisher's others of that CUDA major, whose builds also load.
Strings addresses_for(const catalog::Publisher& publisher, const std::vector<TorchTarget>& targets) {
    if (!text::contains(publisher.address, "{")) return {publisher.address};
    Strings addresses;
    for (const auto& target : targets) {
        const bool is_served = publisher.torch.empty() ? target.is_likely : publisher.torch.contains(target.torch);
        if (!is_served || (!target.python && text::contains(publisher.address, "{python}"))) continue;
        add_once(addresses, address_for(publisher, target));
        for (auto other = target; const auto& folder : publisher.folders) {
            other.folder = folder;
            if (BuildLabel::parse(folder).cuda_major == BuildLabel::parse(target.folder).cuda_major)
                add_once(addresses, address_for(publisher, other));
        }
    }
    return addresses;
}

/// Adds the built-in wheels that `listed` lacks, or has with another hash.
void add_unlisted(std::vector<Wheel>& listed, std::vector<Wheel> built_in) {
    std::map<std::string, std::string> hashes;
    for (const auto& wheel : listed) hashes[wheel.name.filename()] = wheel.sha256;
    for (auto& wheel : built_in) {
        const auto same = hashes.find(wheel.name.filename());
        wheel.is_unlisted = same == hashes.end() || (!same->second.empty() && same->second != wheel.sha256);
        if (wheel.is_unlisted) listed.push_back(std::move(wheel));
    }
}

}  // namespace

bool Source::has_all_pages() const {
    if (!stored) return !built_in.empty() && !lacks_wanted;
    return std::ranges::all_of(pages, [&](const std::string& page) { return has_page(stored->contents, page); });
}

std::string Source::cache_path(const std::string& cache_folder) const {
    return listing_path(cache_folder, status.kind, project.empty() ? address : project_page(address, project));
}

void Source::load(const std::string& cache_folder) {
    auto listing = load_listing(cache_path(cache_folder));
    if (!listing && publisher == nullptr && !project.empty()) {
        // Release 0.1 kept all the projects of an index in one file.
        listing = load_listing(listing_path(cache_folder, status.kind, address));
        if (listing && !has_page(listing->contents, pages.front())) listing.reset();
    }
    if (listing && sys::format_date(listing->fetched) >= status.date) take(std::move(*listing), "cached");
}

void Source::take(StoredListing listing, const char* state) {
    status.state = state;
    status.date = sys::format_date(listing.fetched);
    stored = std::move(listing);
}

void Source::read(const std::string& package, const WheelFilter& keep, std::vector<Wheel>& wheels,
                  const Catalog& catalog) const {
    if (!project.empty() && project != package) return;
    const auto earlier = std::ssize(wheels);
    read_table(table(), status.name, package, keep, wheels, catalog);
    if (publisher != nullptr && !project.empty()) {
        const auto is_nightly = [](const Wheel& wheel) { return wheel.name.version.is_development(); };
        wheels.erase(std::remove_if(wheels.begin() + earlier, wheels.end(), is_nightly), wheels.end());
    }
    // The cached list may be that of another environment's index, which has only some of PyPI's versions.
    if (is_of_kind(Kind::installer) && status.state == "cached") {
        std::vector<Wheel> known;
        read_table(built_in, status.name, package, keep, known, catalog);
        add_unlisted(wheels, std::move(known));
    }
    std::ranges::copy_if(local.wheels, std::back_inserter(wheels), [&](const Wheel& wheel) {
        return wheel.name.package() == package && keep(outline_of(wheel.name));
    });
}

uint64_t Source::count_wheels() const { return count_in_table(table(), project) + local.wheels.size(); }

std::string address_for(const catalog::Publisher& publisher, const TorchTarget& target) {
    const auto series = target.torch.series().str();
    const auto patch = fmt::format("{}.{}", series, target.torch.part(2));
    return fmt::format(fmt::runtime(publisher.address), fmt::arg("folder", target.folder),
                       fmt::arg("torch", series + ".0"), fmt::arg("patch", patch),
                       fmt::arg("dotless_patch", text::replace_all(patch, ".", "")),
                       fmt::arg("python", text::replace_all(target.python.value_or(Series()).str(), ".", "")));
}

Source added_source(const char* kind, const std::string& address, const std::string& project) {
    return {.status = {.kind = kind, .name = url::mask_secrets(address), .state = "never fetched"},
            .is_named = true,
            .address = address,
            .project = project,
            .pages = kind == std::string_view("github")
                         ? Strings()
                         : Strings{project.empty() ? address : project_page(address, project)}};
}

Source published_source(const catalog::Publisher& publisher, const std::string& package,
                        const std::vector<TorchTarget>& targets, const Catalog& catalog) {
    const bool is_index = publisher.kind == Kind::index || publisher.kind == Kind::installer;
    const auto built_in = built_in_table(publisher, catalog);
    Source source{.status = {.kind = is_index                         ? "index"
                                     : publisher.kind == Kind::github ? "github"
                                                                      : "page",
                             .name = publisher.label,
                             .state = built_in.empty() ? "never fetched" : "built-in",
                             .date = std::string(table_header(built_in, "date")),
                             .is_essential = publisher.essential},
                  .publisher = &publisher,
                  .address = publisher.address,
                  .project = is_index ? package : "",
                  .built_in = built_in};
    if (publisher.kind != Kind::index && publisher.kind != Kind::page) return source;
    for (const auto& address : addresses_for(publisher, targets)) {
        source.pages.push_back(is_index ? project_page(address, package) : address);
    }
    return source;
}

std::string_view built_in_table(const catalog::Publisher& publisher, const Catalog& catalog) {
    const auto found = catalog.files.texts.find("index/" + publisher.name + ".txt");
    return found == catalog.files.texts.end() ? std::string_view() : found->second;
}

}  // namespace fa_doctor::index
