#include "fa_doctor/sys/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "fa_doctor/sys/parallel.hpp"

namespace fa_doctor::sys {
namespace {

FileStatus from_stat(const struct stat& info) {
    return {static_cast<uint64_t>(info.st_size),
            info.st_mtime,
            {info.st_dev, info.st_ino},
            S_ISREG(info.st_mode),
            S_ISDIR(info.st_mode),
            info.st_nlink};
}

void check(const std::error_code& error, std::string_view action, const fs::path& path) {
    if (error) throw file_error(action, path, error.value());
}

std::optional<struct statvfs> file_system_of(const fs::path& path) {
    struct statvfs info{};
    if (statvfs(nearest_existing(path).c_str(), &info) != 0 || info.f_blocks == 0) return std::nullopt;
    return info;
}

}  // namespace

std::optional<FileStatus> status(const fs::path& path) {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0) return std::nullopt;
    return from_stat(info);
}

std::optional<FileStatus> link_status(const fs::path& path) {
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) return std::nullopt;
    return from_stat(info);
}

std::vector<std::optional<FileStatus>> statuses_below(const fs::path& root, const Strings& paths) {
    constexpr size_t files_worth_a_thread = 500;
    constexpr size_t files_a_task = 100;
    std::vector<std::optional<FileStatus>> statuses(paths.size());
    // Most of a lookup is the walk down to the root, so that is made once for each task.
    in_parallel(paths.size() / files_a_task + 1, paths.size() / files_worth_a_thread, [&](size_t task) {
        const int opened = open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
        for (size_t each = task * files_a_task; each < std::min(paths.size(), (task + 1) * files_a_task); ++each) {
            struct stat info{};
            if (fstatat(opened, paths[each].c_str(), &info, 0) == 0) statuses[each] = from_stat(info);
        }
        if (opened >= 0) close(opened);
    });
    return statuses;
}

bool is_executable(const fs::path& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }
bool is_writable(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

int64_t write_stamp(const fs::path& path) {
    std::error_code ignored;
    return fs::last_write_time(path, ignored).time_since_epoch().count();
}

std::optional<int64_t> birth_stamp(const fs::path& /*path*/) { return std::nullopt; }

std::optional<std::string> first_in_use(const Strings& /*paths*/) { return std::nullopt; }

Strings list_folder(const fs::path& path) {
    Strings names;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") names.emplace_back(name);
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::string real_path(const fs::path& path) {
    std::error_code error;
    const auto resolved = fs::canonical(path, error);
    return error ? absolute_path(path) : resolved.string();
}

std::string without_length_limit(const fs::path& path) { return path; }

std::string absolute_path(const fs::path& path) {
    std::error_code error;
    auto result = fs::absolute(path, error).lexically_normal().string();
    if (result.size() > 1 && result.ends_with('/')) result.pop_back();
    return error ? "/" : result;
}

std::optional<uint64_t> free_space(const fs::path& path) {
    const auto info = file_system_of(path);
    return info ? std::optional<uint64_t>(info->f_bavail * info->f_frsize) : std::nullopt;
}

std::optional<uint64_t> total_space(const fs::path& path) {
    const auto info = file_system_of(path);
    return info ? std::optional<uint64_t>(info->f_blocks * info->f_frsize) : std::nullopt;
}

void make_folders(const fs::path& path) {
    std::error_code error;
    fs::create_directories(path, error);
    check(error, "create", path);
}

bool make_new_folder(const fs::path& path) {
    std::error_code error;
    const bool is_new = fs::create_directory(path, error);
    check(error, "create", path);
    return is_new;
}

void make_link(const fs::path& target, const fs::path& link) {
    if (symlink(target.c_str(), link.c_str()) != 0) throw file_error("create", link, errno);
}

bool make_hard_link(const fs::path& file, const fs::path& link) { return ::link(file.c_str(), link.c_str()) == 0; }

void make_alias(const fs::path& file, const fs::path& alias) { make_link(absolute_path(file), alias); }

void make_executable(const fs::path& path) {
    if (chmod(path.c_str(), 0755) != 0) throw file_error("write", path, errno);
}

void make_private(const fs::path& folder) { chmod(folder.c_str(), 0700); }

void sync_files(const fs::path& folder, const Strings& /*paths*/) {
    const int opened = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int number = opened < 0 || syncfs(opened) != 0 ? errno : 0;
    if (opened >= 0) close(opened);
    // Some sandboxes do not have the call.
    if (number != 0 && number != ENOSYS && number != EPERM) throw file_error("write to", folder, number);
}

void move(const fs::path& from, const fs::path& to) {
    if (rename(from.c_str(), to.c_str()) == 0) return;
    if (errno != EXDEV) throw file_error("move", from, errno);
    std::error_code error;
    if (fs::is_symlink(from, error)) {
        fs::copy_symlink(from, to, error);
        check(error, "copy", from);
    } else {
        sys::copy_file(from, to);
    }
    remove_tree(from);
}

void copy_file(const fs::path& from, const fs::path& to) {
    const auto temporary = temporary_name(to);
    std::error_code error;
    std::error_code ignored;
    fs::copy_file(from, temporary, fs::copy_options::overwrite_existing, error);
    if (!error) fs::last_write_time(temporary, fs::last_write_time(from, ignored), ignored);
    if (!error) fs::rename(temporary, to, error);
    if (error) fs::remove(temporary, ignored);
    check(error, "write", to);
}

void remove_tree(const fs::path& path) {
    const auto found = link_status(path);
    if (!found) return;
    std::error_code error;
    found->folder ? fs::remove_all(path, error) : fs::remove(path, error);
    check(error, "remove", path);
}

bool remove_if_empty(const fs::path& folder) { return rmdir(folder.c_str()) == 0; }

ScratchFolder::ScratchFolder(const fs::path& parent) : path_(parent / "fa-doctor-XXXXXX") {
    make_folders(parent);
    if (mkdtemp(path_.data()) == nullptr) throw file_error("create a folder in", parent, errno);
}

}  // namespace fa_doctor::sys
