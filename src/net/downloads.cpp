#include "fa_doctor/net/downloads.hpp"

#include <fmt/core.h>

#include "fa_doctor/net/http.hpp"
#include "fa_doctor/net/transfer.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::net {
namespace {

constexpr std::string_view entry_format = "fa-doctor-download 1";

std::string folder_for(const Settings& settings, const Wheel& wheel) {
    return settings.cache_folder + "/downloads/" + sys::sha256_of_text(wheel.url()).substr(0, 32);
}

void write_entry(const std::string& folder, const Wheel& wheel, const std::string& sha256) {
    sys::write_atomically(
        folder + "/entry",
        fmt::format("{}\n{}\n{}\n{}\n", entry_format, url::mask_secrets(wheel.url()), wheel.name.filename(), sha256));
}

StoredFile read_entry(const std::string& folder) {
    const auto entry = sys::read_file(folder + "/entry").value_or("");
    auto lines = text::split(entry, '\n');
    lines.resize(4);
    StoredFile stored{.path = folder + "/part", .url = std::string(lines[1])};
    const auto finished = folder + "/" + std::string(text::file_name(lines[2]));
    if (lines[0] == entry_format && finished.ends_with(".whl") && sys::is_file(finished)) {
        stored = {.path = finished, .url = stored.url, .sha256 = checked_sha256(lines[3])};
    }
    stored.size = sys::status(stored.path).value_or(sys::FileStatus()).size;
    return stored;
}

/// FA_DOCTOR_CACHE_DIR may name a folder that has a downloads/ of its own.
bool is_our_folder(const std::string& folder) {
    const auto name = text::file_name(folder);
    const auto first_line = fmt::format("{}\n", entry_format);
    return name.size() == 32 && name.find_first_not_of("0123456789abcdef") == name.npos &&
           sys::link_status(folder).value_or(sys::FileStatus()).folder &&
           sys::read_file(folder + "/entry", first_line.size()) == first_line;
}

/// Removes the files that we put in a download's folder, and the folder if it holds no others.
void remove_download(const std::string& folder) {
    sys::remove_tree(read_entry(folder).path);
    discard_transfer(folder + "/part");
    sys::remove_tree(folder + "/entry");
    sys::remove_if_empty(folder);
}

bool is_the_wheel(const StoredFile& stored, const Wheel& wheel) {
    return !stored.sha256.empty() && (wheel.sha256.empty() || wheel.sha256 == stored.sha256) &&
           wheel.size.value_or(stored.size) == stored.size;
}

void check_hash(const Wheel& wheel, const std::string& source, const std::string& sha256) {
    if (wheel.sha256.empty() || wheel.sha256 == sha256) return;
    throw Error(Exit::failed, "hash",
                fmt::format("{} has the SHA-256 {}, but {} was expected", source, sha256, wheel.sha256));
}

std::string fetch_from(const Settings& settings, const Wheel& wheel, const std::string& source,
                       const std::string& part) {
    while (true) {
        const auto result =
            transfer(settings, {.source = source, .path = part, .size = wheel.size, .has_hash = !wheel.sha256.empty()});
        const auto start = sys::read_file(part, 512).value_or("");
        const bool is_zip = start.starts_with("PK\x03\x04");
        if (is_zip && (wheel.sha256.empty() || wheel.sha256 == result.sha256)) return result.sha256;
        discard_transfer(part);
        if (result.resumed && start.size() == 512 && !text::contains(start, "<")) {
            continue;  // the earlier part may be what was wrong
        }
        if (!is_zip) {
            const bool is_page = text::trim(start).starts_with('<');
            throw NetworkError(
                source + (is_page ? " sent an HTML page in place of the wheel, as proxies and login portals do"
                                  : " sent something that is not a wheel"),
                false);
        }
        if (!result.resumed) check_hash(wheel, source, result.sha256);
    }
}

std::string fetch_from_any(const Settings& settings, const Wheel& wheel, const std::string& part) {
    const auto sources = settings.sources_for(wheel.url());
    Strings failures;
    std::string code = "network";
    bool all_gone = true;
    for (const auto& source : sources) {
        try {
            return fetch_from(settings, wheel, source, part);
        } catch (const Error& error) {
            if (error.code == "disk") discard_transfer(part);
            if (error.code != "network" && error.code != "hash") throw;
            const auto* network = dynamic_cast<const NetworkError*>(&error);
            all_gone = all_gone && network != nullptr && network->status == 404;
            if (network == nullptr) code = error.code;
            failures.emplace_back(error.what());
            if (&source != &sources.back()) sys::log_info(failures.back() + "; trying the next mirror");
        }
    }
    if (all_gone) throw NetworkError(text::join(failures, "; "), false, 404);
    throw Error(Exit::failed, code, text::join(failures, "; "));
}

}  // namespace

bool is_cached(const Settings& settings, const Wheel& wheel) {
    return !url::is_remote(wheel.url()) || is_the_wheel(read_entry(folder_for(settings, wheel)), wheel);
}

StoredFile download(const Settings& settings, const Wheel& wheel) {
    const auto address = wheel.url();
    if (!url::is_remote(address)) {
        const auto path = url::to_path(address);
        const auto sha256 = sys::hash_of_file(path);
        check_hash(wheel, path, sha256);
        return {.path = path, .url = address, .size = sys::status(path).value().size, .sha256 = sha256};
    }
    const auto folder = folder_for(settings, wheel);
    sys::make_folders(settings.cache_folder + "/locks");
    const auto lock = sys::File::lock(fmt::format("{}/locks/{}", settings.cache_folder, text::file_name(folder)),
                                      "Waiting for another fa-doctor that is fetching the same wheel");
    auto stored = read_entry(folder);
    if (!is_the_wheel(stored, wheel) || sys::hash_of_file(stored.path) != stored.sha256) {
        if (settings.offline) {
            throw Error(Exit::failed, "offline",
                        wheel.name.filename() + " is not in the cache, and --offline forbids fetching it");
        }
        if (!stored.sha256.empty()) remove_download(folder);
        sys::make_folders(folder);
        write_entry(folder, wheel, "");
        sys::log_info("Downloading " + address + (wheel.size ? " (" + text::byte_count(*wheel.size) + ")" : ""));
        const auto part = folder + "/part";
        try {
            write_entry(folder, wheel, fetch_from_any(settings, wheel, part));
        } catch (const Error&) {
            if (!sys::exists(part)) remove_download(folder);
            throw;
        }
        sys::move(part, folder + "/" + wheel.name.filename());
        discard_transfer(part);
        stored = read_entry(folder);
    }
    stored.url = address;
    return stored;
}

std::vector<StoredFile> list_downloads(const std::string& cache_folder) {
    std::vector<StoredFile> files;
    for (const auto& name : sys::list_folder(cache_folder + "/downloads")) {
        const auto folder = cache_folder + "/downloads/" + name;
        if (is_our_folder(folder)) files.push_back(read_entry(folder));
    }
    return files;
}

std::vector<StoredFile> remove_downloads(const std::string& cache_folder) {
    std::vector<StoredFile> removed;
    for (const auto& file : list_downloads(cache_folder)) {
        const auto folder = text::parent_path(file.path);
        sys::make_folders(cache_folder + "/locks");
        if (const auto lock = sys::File::try_lock(fmt::format("{}/locks/{}", cache_folder, text::file_name(folder)))) {
            remove_download(folder);
            removed.push_back(file);
        }
    }
    return removed;
}

}  // namespace fa_doctor::net
