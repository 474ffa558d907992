#include "fa_doctor/index/listings.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "fa_doctor/index/html.hpp"
#include "fa_doctor/index/table.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/net/http.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

using nlohmann::json;

json parse_json(std::string_view body) {
    const auto refuse_depth = [](int depth, json::parse_event_t, json&) { return depth < 32; };
    auto parsed = json::parse(body, refuse_depth, false);
    if (parsed.is_discarded()) throw Malformed("the reply is not whole JSON");
    return parsed;
}

std::string string_in(const json& object, const char* key) {
    return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
}

std::optional<uint64_t> size_in(const json& object) {
    return object.contains("size") && object["size"].is_number_unsigned()
               ? std::optional(object["size"].get<uint64_t>())
               : std::nullopt;
}

bool has_list(const json& object, const char* key) { return object.contains(key) && object[key].is_array(); }

/// Without a `filename`, the name comes from the link's address, since some pages show other text.
std::optional<Wheel> linked_wheel(const std::string& link, const std::string& filename, const std::string& page_url,
                                  const std::shared_ptr<const Release>& release) {
    auto wheel = link.empty() ? std::nullopt : wheel_named(filename.empty() ? url::file_name(link) : filename, release);
    if (!wheel) return std::nullopt;
    const auto [target, fragment] = text::cut(link, "#");
    wheel->listed_url = net::resolve_url(page_url, std::string(target));
    wheel->sha256 = checked_sha256(text::before(text::after(fragment, "sha256="), "&"));
    // A remote page must not point at this machine's files.
    const bool allowed =
        url::is_remote(wheel->listed_url) || (!url::is_remote(page_url) && wheel->listed_url.starts_with("file://"));
    return allowed ? wheel : std::nullopt;
}

}  // namespace

std::optional<Wheel> wheel_named(std::string_view filename, const std::shared_ptr<const Release>& release) {
    auto name = WheelName::parse(filename);
    if (!name) return std::nullopt;
    return Wheel{.name = std::move(*name), .release = release};
}

std::vector<Wheel> read_github_releases(std::string_view body, const std::string& repository, const Catalog& catalog) {
    const auto releases = parse_json(body);
    if (!releases.is_array()) throw Malformed("the reply is not a list of releases");
    std::vector<Wheel> wheels;
    for (const auto& entry : releases) {
        const auto tag = string_in(entry, "tag_name");
        if (text::words(tag).size() != 1 || text::trim(tag) != tag || !has_list(entry, "assets")) {
            throw Malformed("a release in the reply has no tag or no assets");
        }
        if (entry.contains("draft") && entry["draft"] == true) continue;
        const auto release = catalog.publishers.make_release(repository, tag);
        for (const auto& asset : entry["assets"]) {
            auto wheel = wheel_named(string_in(asset, "name"), release);
            if (!wheel || (asset.contains("state") && asset["state"] != "uploaded")) continue;
            wheel->size = size_in(asset);
            wheel->sha256 = checked_sha256(text::after(string_in(asset, "digest"), "sha256:"));
            const auto address = string_in(asset, "browser_download_url");  // another host on GitHub Enterprise
            if (url::is_remote(address) && url::decode(address) != url::decode(wheel->url())) {
                wheel->listed_url = net::resolve_url(address, address);
            }
            wheels.push_back(std::move(*wheel));
        }
    }
    return wheels;
}

std::vector<Wheel> read_json_page(std::string_view body, const std::string& page_url, const std::string& publisher) {
    const auto page = parse_json(body);
    if (!has_list(page, "files")) throw Malformed("the reply has no list of files");
    const auto has_metadata = [](const json& file) {
        return std::ranges::any_of(std::array{"core-metadata", "dist-info-metadata"},
                                   [&](const char* key) { return file.contains(key) && file[key] != false; });
    };
    const auto release = std::make_shared<Release>(
        Release{.publisher = publisher, .serves_metadata = std::ranges::any_of(page["files"], has_metadata)});
    std::vector<Wheel> wheels;
    for (const auto& file : page["files"]) {
        auto wheel = linked_wheel(string_in(file, "url"), string_in(file, "filename"), page_url, release);
        if (!wheel) continue;
        wheel->is_yanked = file.contains("yanked") && file["yanked"] != false && !file["yanked"].is_null();
        wheel->requires_python = Specifier::parse_leniently(string_in(file, "requires-python"));
        wheel->size = size_in(file);
        if (wheel->sha256.empty() && file.contains("hashes")) {
            wheel->sha256 = checked_sha256(string_in(file["hashes"], "sha256"));
        }
        wheels.push_back(std::move(*wheel));
    }
    return wheels;
}

std::vector<Wheel> read_html_page(std::string_view html, const std::string& page_url, const std::string& publisher) {
    const auto page = links_in(html);
    const auto release = std::make_shared<Release>(
        Release{.publisher = publisher, .serves_metadata = std::ranges::any_of(page.links, &Link::has_metadata)});
    const auto stated_base = page.base.empty() ? "" : net::resolve_url(page_url, page.base);
    const auto& base = url::is_remote(stated_base) ? stated_base : page_url;
    std::vector<Wheel> wheels;
    for (const auto& link : page.links) {
        auto wheel = linked_wheel(link.target, "", base, release);
        if (!wheel) continue;
        wheel->is_yanked = link.yanked;
        wheel->requires_python = Specifier::parse_leniently(link.requires_python);
        wheels.push_back(std::move(*wheel));
    }
    return wheels;
}

std::vector<Wheel> read_tab_separated(std::string_view rows, const std::string& publisher, const Catalog& catalog) {
    const auto columns = text::split(text::trim(text::take_field(rows, '\n')), '\t');
    if (!has(columns, "filename"))
        throw Malformed("it does not start with a header such as: tag, filename, size, sha256");
    std::vector<Wheel> wheels;
    while (!rows.empty()) {
        const auto cells = text::split(text::trim(text::take_field(rows, '\n'), "\r"), '\t');
        const auto cell = [&](std::string_view column) {
            const auto index = static_cast<size_t>(std::ranges::find(columns, column) - columns.begin());
            return index < cells.size() && index < columns.size() ? std::string(cells[index]) : "";
        };
        if (cells.empty() || (has(columns, "publisher") && cell("publisher") != publisher)) continue;
        auto wheel = wheel_named(cell("filename"), catalog.publishers.make_release(publisher, cell("tag")));
        if (!wheel) throw Malformed(fmt::format("'{}' is not the name of a wheel", cell("filename")));
        wheel->size = text::number<uint64_t>(cell("size"));
        wheel->sha256 = checked_sha256(cell("sha256"));
        if (url::decode(cell("url")) != url::decode(wheel->url())) wheel->listed_url = cell("url");
        wheels.push_back(std::move(*wheel));
    }
    return wheels;
}

}  // namespace fa_doctor::index
