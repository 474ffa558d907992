#include "fa_doctor/sys/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/signals.hpp"

namespace fa_doctor::sys {

std::optional<File> File::try_open(const fs::path& path) {
    File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
    struct stat info{};
    if (file.descriptor_ < 0 || fstat(file.descriptor_, &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
    return file;
}

File File::open_stream(const fs::path& path) {
    if (is_folder(path)) throw read_error(path, EISDIR);
    const int descriptor =
        path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) throw read_error(path, errno);
    return {descriptor, path};
}

File File::open_for_writing(const fs::path& path, bool truncates) {
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | (truncates ? O_TRUNC : 0), 0666);
    if (descriptor < 0) throw file_error("write", path, errno);
    return {descriptor, path};
}

File File::anonymous(const fs::path& folder) {
    make_folders(folder);
    auto path = (folder / "fa-doctor-XXXXXX").string();
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) throw file_error("create a file in", folder, errno);
    unlink(path.c_str());
    return {descriptor, "a temporary file in " + folder.string()};
}

std::optional<File> File::try_lock(const fs::path& path) {
    auto file = is_folder(path) ? File(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path) : open_or_create(path);
    // Some cluster file systems have no locks at all; refusing to work there would help nobody.
    if (flock(file.descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
    return file;
}

File::~File() {
    if (descriptor_ >= 0) close(descriptor_);
}

int File::duplicate() const {
    const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) throw file_error("read", path_, errno);
    fcntl(copy, F_SETFL, fcntl(copy, F_GETFL) & ~O_NONBLOCK);
    return copy;
}

uint64_t File::size() const {
    struct stat info{};
    return fstat(descriptor_, &info) == 0 ? info.st_size : 0;
}

size_t File::read_at(uint64_t offset, char* buffer, size_t size) const {
    size_t filled = 0;
    while (filled < size) {
        const ssize_t got = pread(descriptor_, buffer + filled, size - filled, static_cast<off_t>(offset + filled));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) throw file_error("read", path_, errno);
        filled += std::max<ssize_t>(got, 0);
    }
    return filled;
}

size_t File::read(char* buffer, size_t size) const {
    size_t filled = 0;
    while (filled < size) {
        throw_if_interrupted();
        pollfd readable{descriptor_, POLLIN, 0};
        if (poll(&readable, 1, 200) <= 0) continue;
        const ssize_t got = ::read(descriptor_, buffer + filled, size - filled);
        if (got == 0) break;
        if (got < 0 && errno != EINTR && errno != EAGAIN) throw read_error(path_, errno);
        filled += std::max<ssize_t>(got, 0);
    }
    return filled;
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) throw file_error("write", path_, errno);
        bytes.remove_prefix(written);
        offset += written;
    }
}

void File::resize(uint64_t size) const {
    if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw file_error("write", path_, errno);
}

void File::sync() const {
    if (fsync(descriptor_) != 0 && errno != EINVAL) throw file_error("write", path_, errno);
}

MappedFile::MappedFile(const File& file) : size_(file.size()) {
    if (size_ == 0) return;
    address_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (address_ == MAP_FAILED) throw file_error("map", "a library", errno);
    madvise(address_, size_, MADV_RANDOM);  // halves the time with a cold cache
}

MappedFile::~MappedFile() {
    if (size_ != 0) munmap(address_, size_);
}

}  // namespace fa_doctor::sys
