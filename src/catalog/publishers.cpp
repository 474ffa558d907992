#include "fa_doctor/catalog/publishers.hpp"

#include <fmt/core.h>

#include <array>

#include "fa_doctor/util/url.hpp"

namespace fa_doctor::catalog {
namespace {

Strings words_of(std::string_view cell) {
    const auto words = text::words(cell);
    return {words.begin(), words.end()};
}

Publisher::Kind kind_named(std::string_view name) {
    constexpr std::array<std::string_view, 5> names{"github", "index", "page", "installer", "fixed"};
    if (!has(names, name)) throw std::logic_error("unknown kind of publisher: " + std::string(name));
    return static_cast<Publisher::Kind>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

bool Publisher::is_official_for(std::string_view package) const {
    return std::ranges::any_of(official_for, [&](const auto& pattern) { return text::glob_matches(pattern, package); });
}

PublisherTable::PublisherTable(const DataFiles& files) {
    for (const auto& row : files.table("publishers.tsv")) {
        publishers_.push_back({.name = std::string(row["name"]),
                               .kind = kind_named(row["kind"]),
                               .label = std::string(row["label"]),
                               .address = std::string(row["address"].empty() ? row["label"] : row["address"]),
                               .folders = words_of(row["folders"]),
                               .torch = Specifier(row["torch"]),
                               .official_for = words_of(row["official_for"]),
                               .platforms = std::string(row["platforms"]),
                               .has_open_recipe = row["recipe"] == "open",
                               .essential = row["essential"] == "yes"});
    }
}

const Publisher* PublisherTable::find_by_name(std::string_view name) const {
    const auto found = std::ranges::find(publishers_, name, &Publisher::name);
    return found == publishers_.end() ? nullptr : &*found;
}

const Publisher& PublisherTable::installer_index() const {
    return *std::ranges::find(publishers_, Publisher::Kind::installer, &Publisher::kind);
}

const Publisher* PublisherTable::find(std::string_view label) const {
    for (const auto& publisher : publishers_) {
        if (publisher.label.size() == label.size() && text::lower(publisher.label) == text::lower(label))
            return &publisher;
    }
    return nullptr;
}

Release PublisherTable::release_of(const std::string& label, const std::string& tag, std::string_view package) const {
    const auto* known = find(label);
    return {.publisher = label,
            .official = known != nullptr && known->is_official_for(package),
            .known_as = known != nullptr ? known->name : "",
            .is_installers_index = known != nullptr && known->kind == Publisher::Kind::installer,
            .tag = tag,
            .base_url = tag.empty()
                            ? ""
                            : fmt::format("https://github.com/{}/releases/download/{}/", label, url::encode_path(tag))};
}

}  // namespace fa_doctor::catalog
