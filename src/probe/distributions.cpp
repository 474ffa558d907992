#include "fa_doctor/probe/distributions.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::probe {
namespace {

Metadata read_headers(const fs::path& path) {
    // The headers are nearly always short, and the description after them is not.
    constexpr size_t usual_size = size_t{16} << 10;
    auto start = sys::read_file(path, usual_size).value_or("");
    if (start.size() == usual_size && !text::contains(start, "\n\n")) {
        start = sys::read_file(path, size_t{4} << 20).value_or("");
    }
    return Metadata::parse(start);
}

/// How many files are not as the distribution's RECORD lists them. Only small ones are hashed.
size_t files_at_odds(const Distribution& distribution) {
    constexpr size_t largest_hashed = size_t{256} << 10;
    const auto record = distribution.record();
    size_t count = record.empty() ? 1 : 0;
    for (const auto line : text::split(record, '\n')) {
        auto [path, digest, size] = RecordRow::parse(line);
        if (!text::consume(digest, "sha256=")) continue;
        const auto file = fs::path(distribution.root) / path;
        const auto status = sys::status(file);
        if (!status || size != status->size) {
            ++count;
        } else if (status->size <= largest_hashed) {
            sys::Hash hash;
            hash.add(sys::read_file(file).value_or(""));
            count += hash.record_base64() == digest ? 0 : 1;
        }
    }
    return count;
}

/// Of two .dist-info folders of one package, prefers the one whose RECORD fits the files better, and then the newer.
bool is_truer(const Distribution& one, const Distribution& other) {
    const auto doubt = [](const Distribution& each) {
        return std::pair(files_at_odds(each), -sys::status(each.metadata_path).value_or(sys::FileStatus()).modified);
    };
    return doubt(one) < doubt(other);
}

/// A value of direct_url.json, or null.
nlohmann::json origin_field(const fs::path& dist_info, const char* path) {
    const auto contents = sys::read_file(dist_info / "direct_url.json");
    const auto origin = contents ? nlohmann::json::parse(*contents, nullptr, false) : nlohmann::json();
    const nlohmann::json::json_pointer pointer(path);
    return origin.is_object() && origin.contains(pointer) ? origin[pointer] : nlohmann::json();
}

}  // namespace

Version Distribution::version() const { return Version::parse(metadata.version).value_or(Version("0")); }

std::string Distribution::installer() const {
    return std::string(text::trim(sys::read_file(fs::path(metadata_path) / "INSTALLER", 100).value_or("")));
}

bool Distribution::is_editable() const {
    if (metadata_path.ends_with(".egg-info")) return !sys::exists(fs::path(metadata_path) / "installed-files.txt");
    return origin_field(metadata_path, "/dir_info/editable") == true;
}

std::string Distribution::editable_folder() const {
    const auto address = direct_url();
    return address.empty() ? "" : url::to_path(address);
}

std::string Distribution::direct_url() const { return origin_text(metadata_path, "/url"); }

std::string Distribution::record() const { return sys::read_file(fs::path(metadata_path) / "RECORD").value_or(""); }

Strings Distribution::files() const {
    if (const auto record = sys::read_file(fs::path(metadata_path) / "RECORD")) return record_paths(*record);
    Strings paths;
    const auto listed = sys::read_file(fs::path(metadata_path) / "installed-files.txt").value_or("");
    for (const auto line : text::split(text::trim(listed), '\n')) {
        paths.push_back(fs::path(metadata_path).filename() / text::trim(line));
    }
    if (!paths.empty()) return paths;
    // An egg, or a system package whose RECORD was stripped: all that is known is its top-level names.
    const auto top_levels = sys::read_file(fs::path(metadata_path) / "top_level.txt").value_or("");
    for (const auto top : text::words(top_levels)) {
        if (!std::all_of(top.begin(), top.end(), text::is_word)) continue;
        auto found = sys::files_below(fs::path(root) / top);
        for (const char* ending : {".*so", ".*pyd", ".py"})
            append(found, sys::expand((fs::path(root) / top).string() + ending));
        for (const auto& path : found) paths.push_back(fs::path(path).lexically_relative(root));
    }
    return paths;
}

Strings Distribution::libraries() const {
    if (const auto record = sys::read_file(fs::path(metadata_path) / "RECORD"))
        return record_libraries(*record, sys::on_windows);
    auto paths = files();
    std::erase_if(paths, [](const std::string& path) { return !is_library_name_of(path, sys::on_windows); });
    return paths;
}

std::vector<Distribution> list_distributions(const Strings& folders) {
    std::vector<Distribution> distributions;
    for (const fs::path folder : folders) {
        std::map<std::string, size_t> first_of_name;
        for (const auto& name : sys::list_folder(folder)) {
            const bool is_egg = name.ends_with(".egg-info") || name == "EGG-INFO";
            if ((!is_egg && !name.ends_with(".dist-info")) || name.starts_with('~')) continue;
            const auto path = folder / name;
            auto metadata = read_headers(!is_egg ? path / "METADATA" : sys::is_folder(path) ? path / "PKG-INFO" : path);
            if (metadata.name.empty()) continue;
            const auto [first, is_new] = first_of_name.emplace(metadata.name, distributions.size());
            distributions.push_back({.metadata = std::move(metadata), .root = folder, .metadata_path = path});
            if (!is_new && is_truer(distributions.back(), distributions[first->second])) {
                std::swap(distributions.back(), distributions[first->second]);
            }
        }
    }
    return distributions;
}

std::vector<const Metadata*> visible_metadata(const std::vector<Distribution>& distributions) {
    std::set<std::string_view> seen;
    std::vector<const Metadata*> visible;
    for (const auto& each : distributions) {
        if (seen.insert(each.metadata.name).second) visible.push_back(&each.metadata);
    }
    return visible;
}

std::string origin_text(const fs::path& dist_info, const char* pointer) {
    const auto value = origin_field(dist_info, pointer);
    return value.is_string() ? value.get<std::string>() : "";
}

const Distribution* find_distribution(const std::vector<Distribution>& distributions, std::string_view name) {
    for (const auto& distribution : distributions) {
        if (distribution.metadata.name == name) return &distribution;
    }
    return nullptr;
}

}  // namespace fa_doctor::probe
