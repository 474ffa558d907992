#include "fa_doctor/index/checksums.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::index {
namespace {

constexpr uint64_t largest_file = uint64_t{64} << 20;
constexpr size_t most_wheels_named = 10;

std::string read_whole(const std::string& path) {
    const auto file = sys::File::open(path);
    if (file.size() > largest_file) throw input_error(path + " is over the limit of 64 MB");
    std::string bytes(file.size(), '\0');
    bytes.resize(file.read_at(0, bytes.data(), bytes.size()));
    return bytes;
}

/// Blank lines, comments, and the two lines that head PowerShell's table.
bool holds_no_entry(std::string_view line) {
    return line.find_first_not_of("- ") == line.npos || line.starts_with('#') || line.starts_with("Algorithm ") ||
           line.starts_with("Hash ");
}

/// `ascii` in the encoding of a file that starts with `start`.
std::string encoded_like(std::string_view start, std::string_view ascii) {
    const bool big_endian = start.starts_with("\xFE\xFF") || start.starts_with('\0');
    const bool little_endian = start.starts_with("\xFF\xFE") || (start.size() > 1 && start[1] == '\0');
    std::string encoded;
    for (const char c : ascii) {
        if (big_endian) encoded += '\0';
        encoded += c;
        if (little_endian) encoded += '\0';
    }
    return encoded;
}

bool ends_inside_a_line(std::string_view listing) {
    return !listing.empty() && !listing.ends_with('\n') && !listing.ends_with('\r');
}

}  // namespace

std::optional<Checksums::Entry> Checksums::parse_line(std::string_view line) {
    text::consume(line, "\\");  // sha256sum's mark for a name with a backslash in it
    const bool has_label = text::consume(line, "SHA256") || text::consume(line, "SHA2-256");
    line = text::trim(line);
    std::string_view hash;
    std::string_view name;
    if (const size_t close = line.rfind(')'); has_label && line.starts_with('(') && close != line.npos) {
        name = line.substr(1, close - 1);  // SHA256 (NAME) = HASH
        hash = text::trim(line.substr(close + 1), " =");
    } else {
        hash = text::take_while(line, text::is_alnum);  // HASH  NAME, or HASH *NAME
        name = text::trim(line, " \t*\"");
    }
    auto sha256 = checked_sha256(hash);
    if (sha256.empty() || name.empty()) return std::nullopt;
    const std::filesystem::path file = text::replace_all(name, "\\", "/");
    return Entry{.file = file.lexically_normal().generic_string(), .sha256 = std::move(sha256)};
}

Checksums::Checksums(std::string folder) : folder_(std::move(folder)), path_(folder_ + "/SHA256SUMS") {
    if (!sys::link_status(path_)) return;
    bytes_ = read_whole(path_);
    text_ = TextDecoder().decode(*bytes_);
    const auto lines = text::replace_all(text::replace_all(text_, "\r\n", "\n"), "\r", "\n");
    size_t number = 0;
    for (auto line : text::split(lines, '\n')) {
        ++number;
        text::consume(line, "\xEF\xBB\xBF");  // where two files were joined
        line = text::trim(line);
        if (holds_no_entry(line)) continue;
        auto entry = parse_line(line);
        if (!entry) {
            throw input_error(fmt::format(
                "line {} of {} is not a SHA-256 and a file name; the file may be cut short or damaged", number, path_));
        }
        entries_.push_back(std::move(*entry));
    }
}

std::string Checksums::hash_of(const std::string& file) const {
    Strings exact;
    Strings by_name;
    const auto name = url::decode(text::file_name(file));
    for (const auto& entry : entries_) {
        if (entry.file == file) {
            add_once(exact, entry.sha256);
        } else if (url::decode(text::file_name(entry.file)) == name) {
            // The list may have been written in another folder, or before a browser saved "+" as "%2B".
            // Such a line counts for this file unless it leads to another one in the folder.
            const auto listed = folder_ + "/" + entry.file;
            const bool is_another = sys::is_file(listed) && !entry.file.starts_with("../") &&
                                    sys::real_path(listed) != sys::real_path(folder_ + "/" + file);
            if (!is_another) add_once(by_name, entry.sha256);
        }
    }
    const auto& hashes = exact.empty() ? by_name : exact;
    if (hashes.size() > 1) throw input_error(fmt::format("{} gives {} more than one hash", path_, file));
    return hashes.empty() ? "" : hashes.front();
}

Strings Checksums::files() const {
    auto files = sys::list_folder(folder_);
    for (const auto& entry : entries_) {
        const bool is_below = text::contains(entry.file, "/") && !entry.file.starts_with("../");
        if (is_below && entry.file.ends_with(".whl")) files.push_back(entry.file);
    }
    std::erase_if(files, [&](const std::string& file) {
        return file == text::file_name(path_) || !sys::is_file(folder_ + "/" + file);
    });
    return files;
}

std::optional<Finding> Checksums::warning() const {
    if (!bytes_) return std::nullopt;
    auto unlisted = files();
    std::erase_if(unlisted, [&](const std::string& file) { return !file.ends_with(".whl") || !hash_of(file).empty(); });
    const auto last = entries_.empty() ? "" : std::string(text::file_name(entries_.back().file));
    const bool is_cut_short = !entries_.empty() && ends_inside_a_line(text_) && !last.ends_with(".whl") &&
                              !sys::exists(folder_ + "/" + entries_.back().file) && !sys::exists(folder_ + "/" + last);
    if (unlisted.empty() && !is_cut_short) return std::nullopt;

    Finding finding{.code = Code::wheel_no_hash,
                    .severity = Severity::warning,
                    .summary = path_ + (entries_.empty() ? " is empty, so no wheel beside it can be verified"
                                        : is_cut_short   ? " seems to be cut short, in the name " + last
                                                         : " leaves out wheels, so they cannot be verified")};
    for (size_t index = 0; index < std::min(unlisted.size(), most_wheels_named); ++index) {
        finding.evidence.push_back("not listed: " + unlisted[index]);
    }
    if (unlisted.size() > most_wheels_named) {
        finding.evidence.push_back(fmt::format("and {} more", unlisted.size() - most_wheels_named));
    }
    return finding;
}

void Checksums::add(const std::string& file, const std::string& sha256) const {
    if (std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.file == file; })) return;
    const std::string_view line_end = text::contains(text_, "\r\n") ? "\r\n" : "\n";
    const auto line = fmt::format("{}{}  {}{}", ends_inside_a_line(text_) ? line_end : "", sha256, file, line_end);
    // Written in place, so that the file keeps its owner, its permissions and any link to it.
    const auto output = sys::File::open_or_create(path_);
    const uint64_t size = output.size();
    try {
        output.write_at(size, encoded_like(bytes_.value_or(""), line));
        output.sync();
    } catch (const Error&) {
        output.resize(size);
        throw;
    }
}

}  // namespace fa_doctor::index
