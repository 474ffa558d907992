#include "fa_doctor/transaction/origin.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/transaction/contents.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::transaction {
namespace {

std::string compact(const nlohmann::json& record) {
    return record.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string origin_json(const Origin& origin) {
    auto archive = nlohmann::json::object();
    if (!origin.sha256.empty())
        archive = {{"hash", "sha256=" + origin.sha256}, {"hashes", {{"sha256", origin.sha256}}}};
    return compact({{"url", url::public_address(origin.url)}, {"archive_info", archive}});
}

/// The installer's own direct_url.json, unchanged unless its URL has a login or a query.
std::string without_secrets(const std::string& contents) {
    auto record = nlohmann::json::parse(contents, nullptr, false);
    if (!record.is_object() || !record["url"].is_string()) return contents;
    const auto address = url::public_address(record["url"].get<std::string>());
    if (address == record["url"].get<std::string>()) return contents;
    record["url"] = address;
    return compact(record);
}

std::string record_row(const fs::path& dist_info, const char* name, const std::string& contents) {
    sys::Hash hash;
    hash.add(contents);
    return fmt::format("{}/{},sha256={},{}\n", dist_info.filename().string(), name, hash.record_base64(),
                       contents.size());
}

}  // namespace

Origin read_origin(const fs::path& dist_info) {
    return {.url = probe::origin_text(dist_info, "/url"),
            .sha256 = probe::origin_text(dist_info, "/archive_info/hashes/sha256")};
}

std::string read_repository(const fs::path& dist_info) {
    const auto field = [&](const char* pointer) { return probe::origin_text(dist_info, pointer); };
    const auto commit = field("/vcs_info/commit_id");
    return commit.empty() ? ""
                          : fmt::format("{}+{}@{}", field("/vcs_info/vcs"), url::public_address(field("/url")), commit);
}

bool is_installed_from(const probe::Distribution& installed, const Wheel& wheel) {
    const auto origin = read_origin(installed.metadata_path);
    if (!url::is_remote(wheel.url())) return origin.sha256 == sys::hash_of_file(url::to_path(wheel.url()));
    return wheel.sha256.empty() ? origin.url == url::public_address(wheel.url()) : origin.sha256 == wheel.sha256;
}

bool came_from_journal(const fs::path& dist_info) {
    return text::contains(read_origin(dist_info).url, fmt::format("/{}/", probe::journal_folder_name));
}

bool lists_installer(const fs::path& dist_info) {
    return has(record_paths(sys::read_file(dist_info / "RECORD").value_or("")),
               (dist_info.filename() / "INSTALLER").string());
}

void write_origin(const fs::path& dist_info, const Origin& origin, const fs::path& journal_folder) {
    const auto file = dist_info / "direct_url.json";
    const auto recorded = sys::read_file(file);
    std::optional<std::string> wanted;
    if (!origin.url.empty()) {
        wanted = origin_json(origin);
    } else if (recorded && !origin.from_index && !came_from_journal(dist_info)) {
        wanted = without_secrets(*recorded);
    }
    if (!wanted) sys::remove_tree(file);
    if (wanted && wanted != recorded) replace_file(file, *wanted, journal_folder);

    // RECORD comes last: while it is unchanged, a recovery knows that this work is still to be done.
    const auto origin_row = fmt::format("{}/direct_url.json,", dist_info.filename().string());
    const auto earlier = sys::read_file(dist_info / "RECORD").value_or("");
    std::string rows;
    for (const auto row : text::split(text::trim(earlier), '\n')) {
        if (!row.starts_with(origin_row)) rows.append(text::trim(row, "\r")).append("\n");
    }
    if (!lists_installer(dist_info))
        rows += record_row(dist_info, "INSTALLER", sys::read_file(dist_info / "INSTALLER").value_or(""));
    if (wanted) rows += record_row(dist_info, "direct_url.json", *wanted);
    if (rows != earlier) replace_file(dist_info / "RECORD", rows, journal_folder);
}

}  // namespace fa_doctor::transaction
