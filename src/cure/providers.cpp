#include "fa_doctor/cure/providers.hpp"

#include "fa_doctor/explain/owner.hpp"

namespace fa_doctor::cure {
namespace {

/// Only spares reading every named package's wheel.
bool is_alike(const std::string& package, const std::string& module) {
    const auto letters = [](std::string_view name) { return text::replace_all(normalize_name(name), "-", ""); };
    return text::contains(letters(package), letters(module)) || text::contains(letters(module), letters(package));
}

}  // namespace

std::optional<Provider> find_provider(const Failure& failure, const Installed& installed, ReleaseReader& reader,
                                      const Catalog& catalog) {
    const auto& missing = *failure.missing;
    const explain::LogCatalog tables(catalog);
    if (const auto listed = explain::distribution_of(missing.module, tables); !listed.empty())
        return Provider{.package = listed};

    const auto last_part = missing.module.substr(missing.module.rfind('.') + 1);
    const auto named_in = [&](const Metadata& metadata, const std::string& named_by) -> std::optional<Provider> {
        for (const auto& line : metadata.requirements) {
            const auto need = Requirement::parse_leniently(line);
            if (!need || !need->url.empty() || !is_alike(need->name, last_part) ||
                installed.environment.installed_version(need->name))
                continue;
            const Timeline timeline(need->name, installed, reader);
            if (!timeline.older.empty() && reader.has_name(*timeline.older.front(), missing)
                                               .value_or(need->name == normalize_name(missing.module)))
                return Provider{.package = need->name, .named_by = named_by};
        }
        return std::nullopt;
    };
    auto packages = installed.packages;
    std::ranges::stable_partition(packages, [&](const Metadata& each) { return has(failure.callers, each.name); });
    for (const auto& metadata : packages) {
        if (auto provider = named_in(metadata, metadata.name + " names it")) return provider;
    }

    const auto caller = failure.caller();
    if (caller.empty()) return std::nullopt;
    const auto named_in_release = [&](const std::string& package, const index::ProjectRelease* release) {
        const auto metadata = release != nullptr ? reader.metadata_of(*release) : std::nullopt;
        return metadata ? named_in(*metadata, package + " " + release->version.str() + " names it") : std::nullopt;
    };
    const Timeline own(caller, installed, reader);
    if (auto provider = named_in_release(caller, own.newer.empty() ? nullptr : own.newer.back())) return provider;
    // The caller may have counted on what a dependency brought with it at the time.
    for (const auto& need : own.day().empty() ? std::vector<Dependency>() : installed.needs) {
        if (need.required_by != caller || !need.is_required || need.package == "torch") continue;
        const Timeline timeline(need.package, installed, reader);
        const auto* then = timeline.newest_on(own.day());
        if (auto provider = named_in_release(need.package, then == timeline.present ? nullptr : then)) return provider;
    }
    return std::nullopt;
}

}  // namespace fa_doctor::cure
