#include "fa_doctor/transaction/origin.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/sha256.hpp"
#include "fa_doctor/transaction/contents.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::install {
namespace {

std::string origin_json(const Origin& origin) {
    const nlohmann::json record{
        {"url", origin.url},
        {"archive_info", {{"hash", "sha256=" + origin.sha256}, {"hashes", {{"sha256", origin.sha256}}}}}};
    return record.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string record_row(const std::string& dist_info, const char* name, const std::string& contents) {
    sys::Sha256 hash;
    hash.add(contents);
    return fmt::format("{}/{},sha256={},{}\n", text::file_name(dist_info), name, hash.record_base64(), contents.size());
}

}  // namespace

std::string public_address(const std::string& url) {
    return url::without_credentials(std::string_view(url).substr(0, url.find_first_of("?#")));
}

Origin read_origin(const std::string& dist_info) {
    return {.url = probe::origin_text(dist_info, "/url"),
            .sha256 = probe::origin_text(dist_info, "/archive_info/hashes/sha256")};
}

bool is_installed_from(const probe::Distribution& installed, const Wheel& wheel) {
    const auto origin = read_origin(installed.metadata_path);
    if (!url::is_remote(wheel.url())) return origin.sha256 == sys::sha256_of_file(url::to_path(wheel.url()));
    return wheel.sha256.empty() ? origin.url == public_address(wheel.url()) : origin.sha256 == wheel.sha256;
}

bool came_from_journal(const std::string& dist_info) {
    return text::contains(read_origin(dist_info).url, fmt::format("/{}/", probe::journal_folder_name));
}

bool lists_installer(const std::string& dist_info) { return read_record(dist_info).contains(dist_info + "/INSTALLER"); }

void write_origin(const std::string& dist_info, const Origin& origin, const std::string& journal_folder) {
    const auto replace = [&](const char* name, const std::string& contents) {
        sys::write_atomically(journal_folder + "/next", contents);
        sys::move(journal_folder + "/next", dist_info + "/" + name);
    };
    // A package that the installer got from a URL or a folder records that itself.
    const bool keeps_own = origin.url.empty() && !came_from_journal(dist_info);
    const auto origin_row = fmt::format("{}/direct_url.json,", text::file_name(dist_info));
    const auto earlier = sys::read_file(dist_info + "/RECORD").value_or("");
    std::string rows;
    for (const auto row : text::split(text::trim(earlier), '\n')) {
        if (keeps_own || !row.starts_with(origin_row)) rows.append(text::trim(row, "\r")).append("\n");
    }
    if (!lists_installer(dist_info))
        rows += record_row(dist_info, "INSTALLER", sys::read_file(dist_info + "/INSTALLER").value_or(""));
    if (!origin.url.empty()) rows += record_row(dist_info, "direct_url.json", origin_json(origin));
    replace("RECORD", rows);

    // Last, since until then it shows that this work is still to be done.
    if (keeps_own) return;
    if (origin.url.empty()) return sys::remove_tree(dist_info + "/direct_url.json");
    replace("direct_url.json", origin_json(origin));
}

}  // namespace fa_doctor::install
