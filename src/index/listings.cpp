#include "fa_doctor/index/listings.hpp"

#include <fmt/core.h>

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

PageLinks links_in_json(std::string_view body) {
    const auto page = parse_json(body);
    if (!has_list(page, "files")) throw Malformed("the reply has no list of files");
    PageLinks found;
    for (const auto& file : page["files"]) {
        const auto is_set = [&](const char* key) {
            return file.contains(key) && file[key] != false && !file[key].is_null();
        };
        found.links.push_back({.target = string_in(file, "url"),
                               .yanked = is_set("yanked"),
                               .has_metadata = is_set("core-metadata") || is_set("dist-info-metadata"),
                               .requires_python = string_in(file, "requires-python"),
                               .uploaded = string_in(file, "upload-time"),
                               .filename = string_in(file, "filename"),
                               .sha256 = file.contains("hashes") ? string_in(file["hashes"], "sha256") : "",
                               .size = size_in(file)});
    }
    return found;
}

std::string file_name_of(const Link& link) {
    return link.filename.empty() ? url::file_name(link.target) : link.filename;
}

std::string address_of(const Link& link, const PageLinks& page, const std::string& page_url) {
    const auto stated_base = page.base.empty() ? "" : net::resolve_url(page_url, page.base);
    const auto& base = url::is_remote(stated_base) ? stated_base : page_url;
    auto address = link.target.empty() ? "" : net::resolve_url(base, link.target);
    // A remote page must not point at this machine's files.
    return url::is_remote(address) || (!url::is_remote(base) && address.starts_with("file://")) ? address : "";
}

std::optional<Wheel> linked_wheel(const Link& link, const PageLinks& page, const std::string& page_url,
                                  const std::shared_ptr<const Release>& release) {
    auto wheel = wheel_named(file_name_of(link), release);
    if (!wheel) return std::nullopt;
    wheel->listed_url = text::before(address_of(link, page, page_url), "#");
    wheel->sha256 = checked_sha256(url::fragment(link.target, "sha256"));
    if (wheel->sha256.empty()) wheel->sha256 = checked_sha256(link.sha256);
    wheel->is_yanked = link.yanked;
    wheel->requires_python = Specifier::parse_leniently(link.requires_python);
    wheel->size = link.size;
    return wheel->listed_url.empty() ? std::nullopt : wheel;
}

PageLinks links_of_reply(const net::Response& reply) {
    return text::contains(reply.header("content-type"), "json") ? links_in_json(reply.body) : links_in(reply.body);
}

std::vector<Wheel> linked_wheels(const PageLinks& page, const std::string& page_url, const std::string& publisher) {
    const auto release = std::make_shared<Release>(
        Release{.publisher = publisher, .serves_metadata = std::ranges::any_of(page.links, &Link::has_metadata)});
    std::vector<Wheel> wheels;
    for (const auto& link : page.links) {
        if (auto wheel = linked_wheel(link, page, page_url, release)) wheels.push_back(std::move(*wheel));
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
