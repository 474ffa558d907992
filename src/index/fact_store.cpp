#include "fa_doctor/index/fact_store.hpp"

#include <fmt/core.h>

#include <set>

#include "fa_doctor/index/source.hpp"
#include "fa_doctor/index/wheel_contents.hpp"
#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

constexpr size_t most_readers = 8;
constexpr const char* stored_kind = "facts";
constexpr std::string_view unstored_key = "url:";

struct Look {
    std::optional<WheelFacts> facts;
    std::string failure;
};

std::vector<Look> read_side_by_side(const std::vector<Wheel*>& wheels, const net::Settings& settings,
                                    const Catalog& catalog) {
    std::vector<Look> looks(wheels.size());
    sys::on_threads(wheels.size(), most_readers, [&](size_t index) {
        try {
            looks[index].facts = read_facts(*wheels[index], settings, catalog);
        } catch (const Malformed& cause) {
            looks[index].failure = cause.what();
        } catch (const Error& cause) {
            looks[index].failure = cause.what();
        }
    });
    return looks;
}

}  // namespace

/// A known publisher's builds for several Pythons share one key. Any other wheel's key is its hash, if it has one.
std::string FactStore::key_of(const Wheel& wheel, const Known& known) {
    const auto& release = *wheel.release;
    const auto built_in =
        release.folder.empty() ? known.built_in_hashes.find(wheel.name.filename()) : known.built_in_hashes.end();
    const bool is_other_file =
        built_in != known.built_in_hashes.end() && !wheel.sha256.empty() && wheel.sha256 != built_in->second;
    if (!release.known_as.empty() && !is_other_file) {
        return fmt::format("{}/{}/{}/{}", release.known_as, release.folder, wheel.name.version_text,
                           wheel.name.platform_tag);
    }
    return url::is_remote(wheel.url()) && !wheel.sha256.empty() ? wheel.sha256
                                                                : std::string(unstored_key) + wheel.url();
}

FactStore::Known& FactStore::known_of(const std::string& package) {
    const auto [entry, is_new] = packages_.try_emplace(package);
    auto& known = entry->second;
    if (!is_new) return known;
    const auto stored = load_listing(listing_path(settings_.cache_folder, stored_kind, package));
    for (auto line : text::split(stored ? std::string_view(stored->contents) : "", '\n')) {
        const auto whole = line;
        if (!text::consume(line, " ")) continue;
        known.stored_lines.append(whole).append("\n");
        const std::string key(text::take_field(line, ' '));
        known.by_key[key] = std::make_shared<WheelFacts>(WheelFacts::parse(line));
    }
    const auto& pypi = catalog_.publishers.installer_index();
    if (!has(catalog_.packages.publishers_of(package), pypi.name)) return known;
    std::vector<Wheel> built_in;
    read_table(built_in_table(pypi, catalog_), pypi.label, package, any_wheel, built_in, catalog_);
    for (const auto& wheel : built_in) {
        known.built_in_hashes[wheel.name.filename()] = wheel.sha256;
        if (wheel.facts) known.by_key[key_of(wheel, known)] = wheel.facts;
    }
    return known;
}

void FactStore::recall(const std::string& package, std::vector<Wheel>& wheels) {
    const auto& pypi = catalog_.publishers.installer_index();
    for (auto& wheel : wheels) {
        const auto& release = *wheel.release;
        const bool is_never_read = wheel.name.label.torch && !release.known_as.empty() && !release.serves_metadata;
        if (wheel.facts || is_never_read) continue;
        const auto& known = known_of(package);
        if (const auto found = known.by_key.find(key_of(wheel, known)); found != known.by_key.end()) {
            wheel.facts = found->second;
            continue;
        }
        // The makers' builds for other CUDAs have the pins of the same version on PyPI.
        if (!release.official || (release.folder.empty() && !wheel.name.label.cuda_major)) continue;
        const auto version_key = fmt::format("{}//{}/", pypi.name, wheel.name.version.public_version().str());
        for (auto same = known.by_key.lower_bound(version_key);
             same != known.by_key.end() && same->first.starts_with(version_key); ++same) {
            if (!same->first.ends_with("x86_64") && !same->first.ends_with("/any")) continue;
            auto facts = *same->second;
            facts.builds.clear();
            wheel.facts = std::make_shared<WheelFacts>(std::move(facts));
        }
    }
}

Strings FactStore::look_inside(const std::vector<Wheel*>& wheels) {
    const auto looks = read_side_by_side(wheels, settings_, catalog_);
    std::set<std::string> changed;
    Strings failures;
    for (size_t index = 0; index < wheels.size(); ++index) {
        auto& wheel = *wheels[index];
        const auto& [facts, failure] = looks[index];
        auto& known = known_of(wheel.name.package());
        const auto key = key_of(wheel, known);
        wheel.facts = known.by_key[key] = std::make_shared<WheelFacts>(facts.value_or(WheelFacts{.was_tried = true}));
        if (!facts)
            sys::log_debug(failures.emplace_back("cannot look inside " + wheel.name.filename() + ": " + failure));
        if (!facts || key.starts_with(unstored_key)) continue;
        known.stored_lines += fmt::format(" {} {}\n", key, facts->str());
        changed.insert(wheel.name.package());
    }
    for (const auto& package : changed) {
        try {
            store_listing(listing_path(settings_.cache_folder, stored_kind, package),
                          {.contents = known_of(package).stored_lines,
                           .kind = stored_kind,
                           .source = package,
                           .fetched = sys::unix_time()});
        } catch (const Error& error) {
            sys::log_debug(error.what());  // they are read again next time
        }
    }
    return failures;
}

std::vector<Wheel*> newest_unread_builds(std::vector<Wheel>& wheels, size_t most) {
    std::set<std::pair<std::string, std::string>> seen;
    std::vector<Wheel*> unread;
    for (auto& wheel : wheels) {
        const auto& name = wheel.name;
        if (!wheel.facts && is_served_platform(name.platform_tag) &&
            seen.emplace(name.version_text, name.platform_tag).second)
            unread.push_back(&wheel);
    }
    std::ranges::stable_sort(
        unread, [](const Wheel* left, const Wheel* right) { return left->name.version > right->name.version; });
    unread.resize(std::min(unread.size(), most));
    return unread;
}

bool is_served_platform(std::string_view platform_tag) {
    return std::ranges::any_of(tags::served_platforms, [&](std::string_view platform) {
        return tags::platform_fits(platform_tag, platform, std::nullopt);
    });
}

}  // namespace fa_doctor::index
