#include "fa_doctor/sys/files.hpp"

#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/sys/parallel.hpp"
#include "fa_doctor/sys/system.hpp"
#include "native.hpp"

namespace fa_doctor::sys {
namespace {

constexpr size_t files_worth_a_thread = 200;

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

std::optional<BY_HANDLE_FILE_INFORMATION> information_of(const fs::path& path, LastLink last) {
    const DWORD flags = FILE_FLAG_BACKUP_SEMANTICS | (last == LastLink::kept ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
    const int opened = open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, flags, last);
    BY_HANDLE_FILE_INFORMATION information{};
    if (opened < 0) return std::nullopt;
    const bool is_known = GetFileInformationByHandle(handle_of(opened), &information) != 0;
    // OneDrive's folders are reparse points too, and lead nowhere else.
    FILE_ATTRIBUTE_TAG_INFO tag{};
    if ((information.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
        GetFileInformationByHandleEx(handle_of(opened), FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
        !IsReparseTagNameSurrogate(tag.ReparseTag))
        information.dwFileAttributes &= ~FILE_ATTRIBUTE_REPARSE_POINT;
    close_handle(opened);
    return is_known ? std::optional(information) : std::nullopt;
}

std::optional<FileStatus> status_of(const fs::path& path, LastLink last) {
    constexpr int64_t ticks_a_second = 10'000'000;
    constexpr int64_t seconds_from_1601_to_1970 = 11'644'473'600;
    const auto found = information_of(path, last);
    if (!found) return std::nullopt;
    const bool is_link = last == LastLink::kept && (found->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
    const bool is_directory = (found->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    const auto ticks = joined(found->ftLastWriteTime.dwHighDateTime, found->ftLastWriteTime.dwLowDateTime);
    return FileStatus{.size = joined(found->nFileSizeHigh, found->nFileSizeLow),
                      .modified = static_cast<int64_t>(ticks) / ticks_a_second - seconds_from_1601_to_1970,
                      .identity = {found->dwVolumeSerialNumber, joined(found->nFileIndexHigh, found->nFileIndexLow)},
                      .regular = !is_directory && !is_link,
                      .folder = is_directory && !is_link,
                      .links = found->nNumberOfLinks};
}

/// A virus scanner holds each new file for a moment. `attempt` returns whether it has worked.
template <class Attempt>
bool with_patience(Attempt attempt) {
    constexpr DWORD longest_pause = 1024;
    for (DWORD pause = 1; !attempt(); pause *= 2) {
        const DWORD error = GetLastError();
        if (pause > longest_pause ||
            (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED && error != ERROR_DIR_NOT_EMPTY))
            return false;
        Sleep(pause);
    }
    return true;
}

/// A program that has loaded a file lets others move it, and keeps them from writing or deleting it.
bool is_free(const std::string& path) {
    const auto ending = text::lower(fs::path(path).extension().native());
    const bool may_be_loaded = ending == ".dll" || ending == ".pyd" || ending == ".exe";
    return close_handle(open_handle(path, DELETE | (may_be_loaded ? GENERIC_WRITE : 0))) ||
           GetLastError() != ERROR_SHARING_VIOLATION;
}

std::optional<std::pair<uint64_t, uint64_t>> free_and_total_space(const fs::path& path) {
    ULARGE_INTEGER available{};
    ULARGE_INTEGER total{};
    auto folder = native_path(nearest_existing(path));
    if (!folder.ends_with(L'\\')) folder += L'\\';
    if (GetDiskFreeSpaceExW(folder.c_str(), &available, &total, nullptr) == 0) return std::nullopt;
    return std::pair(available.QuadPart, total.QuadPart);
}

}  // namespace

std::optional<FileStatus> status(const fs::path& path) { return status_of(path, LastLink::followed); }
std::optional<FileStatus> link_status(const fs::path& path) { return status_of(path, LastLink::kept); }

std::vector<std::optional<FileStatus>> statuses_below(const fs::path& root, const Strings& paths) {
    std::vector<std::optional<FileStatus>> statuses(paths.size());
    in_parallel(paths.size(), paths.size() / files_worth_a_thread,
                [&](size_t each) { statuses[each] = sys::status(root / paths[each]); });
    return statuses;
}

bool is_executable(const fs::path& path) {
    return has(Strings{".exe", ".cmd", ".bat"}, text::lower(path.extension().native())) &&
           (is_file(path) || link_status(path).value_or(FileStatus()).regular);  // an app's alias cannot be followed
}

bool is_writable(const fs::path& path) {
    return close_handle(open_handle(path, FILE_WRITE_DATA, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
}

int64_t write_stamp(const fs::path& path) {
    const auto time = information_of(path, LastLink::followed).value_or(BY_HANDLE_FILE_INFORMATION()).ftLastWriteTime;
    return static_cast<int64_t>(joined(time.dwHighDateTime, time.dwLowDateTime));
}

std::optional<int64_t> birth_stamp(const fs::path& path) {
    return static_cast<int64_t>(sys::status(path).value_or(FileStatus()).identity.second);
}

std::optional<std::string> first_in_use(const Strings& paths) {
    const auto held = std::ranges::find_if(
        paths, [](const std::string& path) { return !with_patience([&] { return is_free(path); }); });
    return held == paths.end() ? std::nullopt : std::optional(*held);
}

Strings list_folder(const fs::path& path) {
    Strings names;
    auto pattern = native_path(path);
    pattern += pattern.ends_with(L'\\') ? L"*" : L"\\*";
    WIN32_FIND_DATAW entry{};
    HANDLE search = path.empty()
                        ? INVALID_HANDLE_VALUE
                        : FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &entry, FindExSearchNameMatch, nullptr, 0);
    if (search == INVALID_HANDLE_VALUE) return names;
    for (bool has_entry = true; has_entry; has_entry = FindNextFileW(search, &entry) != 0) {
        if (auto name = to_utf8(entry.cFileName); name != "." && name != "..") names.push_back(std::move(name));
    }
    FindClose(search);
    std::ranges::sort(names);
    return names;
}

std::string real_path(const fs::path& path) {
    const int opened = open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    const auto resolved = text_from([&](wchar_t* buffer, DWORD size) {
        return opened < 0 ? 0 : GetFinalPathNameByHandleW(handle_of(opened), buffer, size, 0);
    });
    close_handle(opened);
    return absolute_path(resolved.empty() ? path : fs::path(to_utf8(resolved)));
}

std::string absolute_path(const fs::path& path) {
    const auto given = to_utf16(path.empty() ? "." : path.native());
    const fs::path whole = to_utf8(
        text_from([&](wchar_t* buffer, DWORD size) { return GetFullPathNameW(given.c_str(), size, buffer, nullptr); }));
    auto result = (whole.has_relative_path() && whole.filename().empty() ? whole.parent_path() : whole).string();
    if (text::has_drive(result) && result[0] >= 'a') result[0] = static_cast<char>(result[0] - 'a' + 'A');
    return result;
}

std::optional<uint64_t> free_space(const fs::path& path) {
    const auto space = free_and_total_space(path);
    return space ? std::optional(space->first) : std::nullopt;
}

std::optional<uint64_t> total_space(const fs::path& path) {
    const auto space = free_and_total_space(path);
    return space ? std::optional(space->second) : std::nullopt;
}

void make_folders(const fs::path& path) {
    const fs::path whole = absolute_path(path);
    if (is_folder(whole)) return;
    if (whole.has_relative_path()) make_folders(whole.parent_path());
    if (!make_new_folder(whole) && !is_folder(whole)) throw file_error("create", path, ERROR_ALREADY_EXISTS);
}

bool make_new_folder(const fs::path& path) {
    if (CreateDirectoryW(native_path(path).c_str(), nullptr) != 0) return true;
    if (GetLastError() != ERROR_ALREADY_EXISTS) throw file_error("create", path, last_error());
    return false;
}

// An empty file stands in the link's place, so that its folder lists it.
void make_link(const fs::path& target, const fs::path& link) {
    File::create(link);
    add_link(target, link);
}

bool make_hard_link(const fs::path& file, const fs::path& link) {
    return CreateHardLinkW(native_path(link).c_str(), native_path(file).c_str(), nullptr) != 0;
}

void make_alias(const fs::path& file, const fs::path& alias) {
    if (!make_hard_link(file, alias)) sys::copy_file(file, alias);
}

void make_executable(const fs::path& /*path*/) {}
void make_private(const fs::path& /*folder*/) {}

// Only an administrator may flush a whole volume.
void sync_files(const fs::path& /*folder*/, const Strings& paths) {
    constexpr size_t flushes_at_once = 16;
    on_threads(paths.size(), flushes_at_once, [&](size_t each) {
        const int opened = open_handle(paths[each], GENERIC_WRITE);
        if (opened >= 0) FlushFileBuffers(handle_of(opened));
        close_handle(opened);
    });
}

void move(const fs::path& from, const fs::path& to) {
    const auto source = native_path(from);
    const auto destination = native_path(to);
    constexpr DWORD flags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_COPY_ALLOWED;
    if (!with_patience([&] { return MoveFileExW(source.c_str(), destination.c_str(), flags) != 0; }))
        throw file_error("move", from, last_error());
}

void copy_file(const fs::path& from, const fs::path& to) {
    const auto temporary = temporary_name(to);
    if (CopyFileW(native_path(from).c_str(), native_path(temporary).c_str(), FALSE) == 0)
        throw file_error("write", to, last_error());
    move(temporary, to);
}

void remove_tree(const fs::path& path) {
    forget_links_in(path);
    const auto found = link_status(path);
    if (!found) return;
    for (const auto& name : found->folder ? list_folder(path) : Strings()) remove_tree(path / name);
    const auto native = native_path(path);
    const DWORD attributes = GetFileAttributesW(native.c_str());
    if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) SetFileAttributesW(native.c_str(), FILE_ATTRIBUTE_NORMAL);
    const auto remove = (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? RemoveDirectoryW : DeleteFileW;
    if (!with_patience([&] { return remove(native.c_str()) != 0; })) throw file_error("remove", path, last_error());
}

// RemoveDirectory would also take away a junction to a folder that is full.
bool remove_if_empty(const fs::path& folder) {
    return link_status(folder).value_or(FileStatus()).folder && RemoveDirectoryW(native_path(folder).c_str()) != 0;
}

ScratchFolder::ScratchFolder(const fs::path& parent) : path_(random_path(parent)) { make_folders(path_); }

}  // namespace fa_doctor::sys
