#include "fa_doctor/index/built_in.hpp"

#include <fmt/core.h>

#include "fa_doctor/index/listings.hpp"
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/index/torch_learning.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::index {
namespace {

using Kind = catalog::Publisher::Kind;

std::vector<Wheel> wheels_in_file(const std::string& path, const std::string& publisher, const Catalog& catalog) {
    const auto listing = sys::read_file(path, size_t{1} << 30);
    if (!listing) throw input_error("cannot read " + path);
    try {
        return text::trim(*listing).starts_with('[') ? read_github_releases(*listing, publisher, catalog)
                                                     : read_tab_separated(*listing, publisher, catalog);
    } catch (const Malformed& cause) {
        throw input_error(fmt::format("{}: {}", path, cause.what()));
    }
}

/// With the facts of each build. Addresses are left out, since they depend on the index that the installer uses.
std::vector<Wheel> wheels_on_pypi(const catalog::Publisher& pypi, const net::Settings& settings, const Strings& indexes,
                                  const Catalog& catalog) {
    std::vector<Wheel> all;
    FactStore facts(settings, catalog);
    for (const auto* each : catalog.packages.all()) {
        const auto& spec = *each;
        if (!has(spec.publishers, pypi.name)) continue;
        sys::log_info("Reading " + spec.name);
        auto source = published_source(pypi, spec.name, {}, catalog);
        for (const auto& index : indexes) source.pages.push_back(project_page(index, spec.name));
        source.stored = {.contents = fetch_link_pages(settings, source.pages, "", Absence::is_empty, catalog)};
        std::vector<Wheel> wheels;
        source.read(
            spec.name, [](const WheelOutline& name) { return is_served_platform(name.platform_tag); }, wheels, catalog);
        if (spec.installer_fallback)  // the installer finds the older ones
            std::erase_if(wheels, [&](const Wheel& wheel) { return wheel.name.version < spec.oldest_version; });
        facts.recall(spec.name, wheels);
        const auto failures = facts.look_inside(newest_unread_builds(wheels, wheels.size()));
        if (!failures.empty()) throw Error(Exit::failed, "network", failures.front());
        facts.recall(spec.name, wheels);
        append(all, std::move(wheels));
    }
    for (auto& wheel : all) {
        wheel.listed_url.clear();
        wheel.requires_python = {};  // its facts have it
        wheel.release = catalog.publishers.make_release(pypi.label);
    }
    return all;
}

/// The built-in file's comments, and the rows as the indexes now have them.
std::string torch_table(const net::Settings& settings, const Strings& indexes, const Catalog& catalog) {
    const auto learnt = learn_torch_releases(settings, indexes, Relearn::everything, catalog);
    for (const auto& failure : learnt.failures) sys::log_info("What was known is kept, since " + failure);
    return std::string(text::before(catalog.files["torch_releases.tsv"], "\nnewest\t")) + "\n" +
           torch_table_text(learnt.releases);
}

}  // namespace

std::string built_in_date(const Catalog& catalog) {
    std::string_view newest;
    for (const auto& publisher : catalog.publishers.all()) {
        newest = std::max(newest, table_header(built_in_table(publisher, catalog), "date"));
    }
    return std::string(newest);
}

std::string export_table(const TableOrder& order, const net::Settings& settings, const Strings& installer_indexes,
                         const Catalog& catalog) {
    if (order.name == "torch") return torch_table(settings, installer_indexes, catalog);
    const auto* publisher = catalog.publishers.find_by_name(order.name);
    if (publisher == nullptr) throw usage_error(order.name + " is not in data/publishers.tsv");
    const auto& label = publisher->label;
    std::vector<Wheel> wheels;
    if (!order.listing_file.empty()) {
        wheels = wheels_in_file(order.listing_file, label, catalog);
    } else if (publisher->kind == Kind::installer) {
        wheels = wheels_on_pypi(*publisher, settings, installer_indexes, catalog);
    } else if (publisher->kind == Kind::github) {
        read_table(fetch_github(settings, {.repository = label, .is_large = true}, catalog), label, "", any_wheel,
                   wheels, catalog);
    } else {
        throw usage_error(order.name + " has a built-in table only from a saved --listing");
    }
    std::erase_if(wheels, [&](const Wheel& wheel) {
        return !has(catalog.packages.publishers_of(wheel.name.package()), publisher->name);
    });
    if (wheels.empty()) throw Error(Exit::failed, "network", label + " lists no wheel at all");
    return fmt::format("# The wheels that {}{} publishes. Written by scripts/update-index.\ndate {}\n{}",
                       publisher->kind == Kind::github ? "https://github.com/" : "", label,
                       order.date.empty() ? sys::format_date(sys::unix_time()) : order.date, write_table(wheels));
}

}  // namespace fa_doctor::index
