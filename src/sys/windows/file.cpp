#include "fa_doctor/sys/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/memory.hpp"
#include "fa_doctor/sys/memory_file.hpp"
#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/sys/system.hpp"
#include "native.hpp"

namespace fa_doctor::sys {
namespace {

constexpr size_t largest_transfer = size_t{1} << 30;

OVERLAPPED position(uint64_t offset) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32);
    return place;
}

int copy_of_handle(HANDLE handle) {
    HANDLE copy = nullptr;
    DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
    return descriptor_of(copy);
}

int create_temporary(const fs::path& path) {
    const int descriptor = open_handle(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                                       FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    if (descriptor < 0) throw file_error("create a file in", path.parent_path(), last_error());
    return descriptor;
}

void write_whole(int descriptor, const fs::path& path, uint64_t offset, std::string_view bytes) {
    for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written), offset += written) {
        auto place = position(offset);
        if (WriteFile(handle_of(descriptor), &bytes.front(), std::min(bytes.size(), largest_transfer), &written,
                      &place) == 0)
            throw file_error("write", path, last_error());
    }
}

}  // namespace

std::optional<File> File::try_open(const fs::path& path) {
    File file(open_handle(path, GENERIC_READ), path);
    if (file.descriptor_ < 0 || GetFileType(handle_of(file.descriptor_)) != FILE_TYPE_DISK) return std::nullopt;
    return file;
}

File File::open_stream(const fs::path& path) {
    if (is_folder(path)) throw input_error("cannot read " + path.string() + ": it is a folder");
    const int descriptor =
        path == "-" ? copy_of_handle(GetStdHandle(STD_INPUT_HANDLE)) : open_handle(path, GENERIC_READ);
    if (descriptor < 0) throw read_error(path, last_error());
    return {descriptor, path};
}

File File::open_for_writing(const fs::path& path, bool truncates) {
    const int descriptor = open_handle(path, GENERIC_READ | GENERIC_WRITE, truncates ? CREATE_ALWAYS : OPEN_ALWAYS);
    if (descriptor < 0) throw file_error("write", path, last_error());
    return {descriptor, path};
}

File File::anonymous(const fs::path& folder) {
    make_folders(folder);
    return {create_temporary(random_path(folder)), "a temporary file in " + folder.string()};
}

// A folder cannot be locked, so the lock is a named object, which lasts for as long as its maker holds it.
std::optional<File> File::try_lock(const fs::path& path) {
    if (!sys::exists(path)) open_or_create(path);
    const auto [volume, number] = sys::status(path).value_or(FileStatus()).identity;
    const auto name = to_utf16(fmt::format(R"(Global\fa-doctor-{:x}-{:x})", volume, number));
    HANDLE event = CreateEventW(nullptr, TRUE, FALSE, name.c_str());
    const DWORD error = GetLastError();
    File lock(descriptor_of(event), path);
    if (error == ERROR_ALREADY_EXISTS || (event == nullptr && error == ERROR_ACCESS_DENIED)) return std::nullopt;
    return lock;
}

File::~File() { close_handle(descriptor_); }

int File::duplicate() const {
    const int copy = _open_osfhandle(copy_of_handle(handle_of(descriptor_)), _O_RDONLY | _O_BINARY);
    if (copy < 0) throw file_error("read", path_, last_error());
    return copy;
}

uint64_t File::size() const {
    LARGE_INTEGER size{};
    GetFileSizeEx(handle_of(descriptor_), &size);
    return size.QuadPart;
}

size_t File::read_at(uint64_t offset, char* buffer, size_t size) const {
    size_t filled = 0;
    for (DWORD got = 1; filled < size && got > 0; filled += got) {
        auto place = position(offset + filled);
        if (ReadFile(handle_of(descriptor_), buffer + filled, std::min(size - filled, largest_transfer), &got,
                     &place) == 0 &&
            GetLastError() != ERROR_HANDLE_EOF)
            throw file_error("read", path_, last_error());
    }
    return filled;
}

size_t File::read(char* buffer, size_t size) const {
    size_t filled = 0;
    for (DWORD got = 1; filled < size && got > 0; filled += got) {
        const bool is_read = ReadFile(handle_of(descriptor_), buffer + filled,
                                      std::min(size - filled, largest_transfer), &got, nullptr) != 0;
        throw_if_interrupted();
        if (!is_read && GetLastError() != ERROR_BROKEN_PIPE) throw read_error(path_, last_error());
    }
    return filled;
}

void File::write_at(uint64_t offset, std::string_view bytes) const { write_whole(descriptor_, path_, offset, bytes); }

void File::resize(uint64_t size) const {
    FILE_END_OF_FILE_INFO end{};
    end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
    if (SetFileInformationByHandle(handle_of(descriptor_), FileEndOfFileInfo, &end, sizeof end) == 0)
        throw file_error("write", path_, last_error());
}

void File::sync() const {
    if (FlushFileBuffers(handle_of(descriptor_)) == 0 && GetLastError() != ERROR_INVALID_FUNCTION)
        throw file_error("write", path_, last_error());
}

MappedFile::MappedFile(const File& file) : size_(file.size()) {
    if (size_ == 0) return;
    HANDLE mapping = CreateFileMappingW(handle_of(file.descriptor()), nullptr, PAGE_READONLY, 0, 0, nullptr);
    if (mapping != nullptr) address_ = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    close_handle(descriptor_of(mapping));
    if (address_ == nullptr) throw file_error("map", "a library", last_error());
}

MappedFile::~MappedFile() {
    if (address_ != nullptr) UnmapViewOfFile(address_);
}

// Unlocking pages that are not locked takes them out of the working set.
void release_pages(std::string_view mapped_file) {
    if (!mapped_file.empty()) VirtualUnlock(const_cast<char*>(&mapped_file.front()), mapped_file.size());
}

size_t find_bytes(std::string_view bytes, std::string_view part, size_t from) { return bytes.find(part, from); }

MemoryFile::MemoryFile(std::string_view contents) : descriptor_(-1), path_(random_path(temporary_folder())) {
    descriptor_ = create_temporary(path_);
    write_whole(descriptor_, path_, 0, contents);
}

MemoryFile::~MemoryFile() { close_handle(descriptor_); }

}  // namespace fa_doctor::sys
