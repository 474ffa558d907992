#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "fa_doctor/sys/path.hpp"
#include "fa_doctor/util/error.hpp"
#include "fa_doctor/util/text.hpp"

// Paths are returned as strings, since callers keep them in reports and as keys of maps.
// Looking at files never throws; changing them throws an Error that names the action, the path and the reason.
namespace fa_doctor::sys {

/// `number` is the system's, as from `last_error`. A file that cannot be read is bad input.
Error file_error(std::string_view action, const fs::path& path, int number);
Error read_error(const fs::path& path, int number);

struct FileStatus {
    uint64_t size = 0;
    int64_t modified = 0;
    std::pair<uint64_t, uint64_t> identity;
    bool regular = false;
    bool folder = false;
    uint64_t links = 1;  // hard ones
};

/// Follows links.
std::optional<FileStatus> status(const fs::path& path);

/// Does not follow a link at the end of the path.
std::optional<FileStatus> link_status(const fs::path& path);

/// The status of each path below `root`, following links. Quickest where the files of one folder come together.
std::vector<std::optional<FileStatus>> statuses_below(const fs::path& root, const Strings& paths);
inline bool exists(const fs::path& path) { return sys::status(path).has_value(); }
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
bool is_executable(const fs::path& path);
bool is_writable(const fs::path& path);

/// When it was last written, in the file system's finest unit. Only its equality with another means anything.
int64_t write_stamp(const fs::path& path);

/// Tells a folder from a later one at its path. Only on Windows, whose file numbers last and are not given again.
std::optional<int64_t> birth_stamp(const fs::path& path);

/// The first file that a running program keeps from being moved or deleted, which happens only on Windows.
std::optional<std::string> first_in_use(const Strings& paths);

/// At most the first `limit` bytes of a regular file.
std::optional<std::string> read_file(const fs::path& path, size_t limit = size_t{64} << 20);

/// The names in a folder, sorted.
Strings list_folder(const fs::path& path);

/// The paths that match a pattern with `*` in any of its parts, sorted.
Strings expand(const fs::path& pattern);

/// Every file and link below a folder.
Strings files_below(const fs::path& folder);
std::string real_path(const fs::path& path);

/// The same for each spelling of a path, whose case Windows ignores.
inline std::string path_key(const std::string& path) { return on_windows ? text::lower(path) : path; }

/// An absolute path, spelt so that another program may make it longer than Windows' 260 characters.
std::string without_length_limit(const fs::path& path);

/// Without `.` and `..`; links stay as they are.
std::string absolute_path(const fs::path& path);

/// The absolute form of `path` if it exists, else of its nearest parent that does.
std::string nearest_existing(const fs::path& path);

/// Of the file system that holds `path` or its nearest existing parent.
std::optional<uint64_t> free_space(const fs::path& path);
std::optional<uint64_t> total_space(const fs::path& path);
void require_space(const fs::path& path, uint64_t bytes);

void make_folders(const fs::path& path);

/// Returns false where it exists.
bool make_new_folder(const fs::path& path);

/// Links need a privilege on Windows, so there only this process can follow it.
void make_link(const fs::path& target, const fs::path& link);

/// Returns false where the file system does not allow it.
bool make_hard_link(const fs::path& file, const fs::path& link);

/// Gives a file a second path, by which any program can read it.
void make_alias(const fs::path& file, const fs::path& alias);
void make_executable(const fs::path& path);

/// Keeps other users out of a folder, as Windows does with all of a user's own.
void make_private(const fs::path& folder);

/// A name beside `path` that no other process takes.
std::string temporary_name(const fs::path& path);
void write_file(const fs::path& path, std::string_view contents);

/// Readers see the old contents or the new, even after a crash.
void write_atomically(const fs::path& path, std::string_view contents);

/// Waits until these files, on the file system of `folder`, are on disk.
void sync_files(const fs::path& folder, const Strings& paths);

/// Renames, or copies and removes where the two paths are on different file systems.
void move(const fs::path& from, const fs::path& to);
void copy_file(const fs::path& from, const fs::path& to);
void remove_tree(const fs::path& path);
bool remove_if_empty(const fs::path& folder);

/// A private folder that goes away with the object.
class ScratchFolder {
public:
    explicit ScratchFolder(const fs::path& parent);
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

}  // namespace fa_doctor::sys
