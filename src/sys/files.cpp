#include "fa_doctor/sys/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <numeric>

#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/parallel.hpp"

namespace fa_doctor::sys {
namespace {

FileStatus from_stat(const struct stat& info) {
    return {static_cast<uint64_t>(info.st_size),
            info.st_mtime,
            {info.st_dev, info.st_ino},
            S_ISREG(info.st_mode),
            S_ISDIR(info.st_mode)};
}

std::string temporary_name(const fs::path& path) { return fmt::format("{}.{}.tmp", path.string(), getpid()); }

void check(const std::error_code& error, std::string_view action, const fs::path& path) {
    if (error) throw file_error(action, path, error.value());
}

std::optional<struct statvfs> file_system_of(const fs::path& path) {
    struct statvfs info{};
    if (statvfs(nearest_existing(path).c_str(), &info) != 0 || info.f_blocks == 0) return std::nullopt;
    return info;
}

}  // namespace

Error file_error(std::string_view action, const fs::path& path, int number) {
    return {Exit::failed, "disk",
            fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(number))};
}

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
    const auto folder_of = [&](size_t each) {
        return std::string_view(paths[each]).substr(0, paths[each].rfind('/') + 1);
    };
    std::vector<size_t> starts;  // of each run of files in one folder
    for (size_t each = 0; each < paths.size(); ++each) {
        if (each == 0 || folder_of(each) != folder_of(each - 1)) starts.push_back(each);
    }
    starts.push_back(paths.size());
    std::vector<std::optional<FileStatus>> statuses(paths.size());
    // Most of a lookup is the walk down to the folder, so that is made once for each run.
    in_parallel(starts.size() - 1, paths.size() / files_worth_a_thread, [&](size_t run) {
        const auto folder = folder_of(starts[run]);
        const int opened = open((root / fs::path(folder).relative_path()).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (opened < 0) return;
        for (size_t each = starts[run]; each < starts[run + 1]; ++each) {
            struct stat info{};
            if (fstatat(opened, &paths[each][folder.size()], &info, 0) == 0) statuses[each] = from_stat(info);
        }
        close(opened);
    });
    return statuses;
}

bool is_file(const fs::path& path) { return sys::status(path).value_or(FileStatus()).regular; }
bool is_folder(const fs::path& path) { return sys::status(path).value_or(FileStatus()).folder; }
bool is_executable(const fs::path& path) { return is_file(path) && access(path.c_str(), X_OK) == 0; }
bool is_writable(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }

std::optional<std::string> read_file(const fs::path& path, size_t limit) {
    const auto file = File::try_open(path);
    if (!file) return std::nullopt;
    // Files under /proc report a size of 0, so read until the end.
    std::string contents(std::min<uint64_t>(limit, file->size() + 4096), '\0');
    size_t filled = 0;
    try {
        while ((filled += file->read_at(filled, contents.data() + filled, contents.size() - filled)) ==
                   contents.size() &&
               filled < limit) {
            contents.resize(std::min(limit, filled * 2));
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    contents.resize(filled);
    return contents;
}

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

Strings expand(const fs::path& pattern) {
    fs::path folder;
    auto part = pattern.begin();
    for (; part != pattern.end() && !text::contains(part->native(), "*"); ++part) folder /= *part;
    if (part == pattern.end()) return sys::exists(pattern) ? Strings{pattern} : Strings{};
    Strings paths;
    for (const auto& name : list_folder(folder.empty() ? "." : folder)) {
        if (text::contains(name, "*") || !text::glob_matches(part->native(), name)) continue;
        append(paths, expand(std::accumulate(std::next(part), pattern.end(), folder / name, std::divides())));
    }
    return paths;
}

Strings files_below(const fs::path& folder) {
    Strings paths;
    for (const auto& name : list_folder(folder)) {
        const auto path = folder / name;
        append(paths, link_status(path).value_or(FileStatus()).folder ? files_below(path) : Strings{path});
    }
    return paths;
}

std::string real_path(const fs::path& path) {
    std::error_code error;
    const auto resolved = fs::canonical(path, error);
    return error ? absolute_path(path) : resolved.string();
}

std::string absolute_path(const fs::path& path) {
    std::error_code error;
    auto result = fs::absolute(path, error).lexically_normal().string();
    if (result.size() > 1 && result.ends_with('/')) result.pop_back();
    return error ? "/" : result;
}

std::string nearest_existing(const fs::path& path) {
    fs::path existing = absolute_path(path);
    while (existing.has_relative_path() && !sys::exists(existing)) existing = existing.parent_path();
    return existing;
}

std::optional<uint64_t> free_space(const fs::path& path) {
    const auto info = file_system_of(path);
    return info ? std::optional<uint64_t>(info->f_bavail * info->f_frsize) : std::nullopt;
}

std::optional<uint64_t> total_space(const fs::path& path) {
    const auto info = file_system_of(path);
    return info ? std::optional<uint64_t>(info->f_blocks * info->f_frsize) : std::nullopt;
}

void require_space(const fs::path& path, uint64_t bytes) {
    const auto available = free_space(path);
    if (!available || *available >= bytes) return;
    throw Error(Exit::failed, "disk",
                fmt::format("not enough space in {}: {} needed, {} free", path.string(), text::byte_count(bytes),
                            text::byte_count(*available)));
}

void make_folders(const fs::path& path) {
    std::error_code error;
    fs::create_directories(path, error);
    check(error, "create", path);
}

void write_file(const fs::path& path, std::string_view contents) { File::create(path).write_at(0, contents); }

void write_atomically(const fs::path& path, std::string_view contents) {
    const auto temporary = temporary_name(path);
    try {
        const auto file = File::create(temporary);
        file.write_at(0, contents);
        file.sync();
        move(temporary, path);
    } catch (const Error&) {
        unlink(temporary.c_str());
        throw;
    }
}

void sync_file_system(const fs::path& folder) {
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

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace fa_doctor::sys
