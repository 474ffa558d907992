#include "fa_doctor/sys/memory_file.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::sys {

// By number, since the oldest glibc that the release runs on has no memfd_create().
MemoryFile::MemoryFile(std::string_view contents)
    : descriptor_(static_cast<int>(syscall(SYS_memfd_create, "fa-doctor", 0))) {
    if (descriptor_ < 0) throw file_error("create", "a file in memory", errno);
    path_ = fmt::format("/proc/self/fd/{}", descriptor_);  // it stays open across exec, with the same number
    if (write(descriptor_, contents.data(), contents.size()) == static_cast<ssize_t>(contents.size())) return;
    const int reason = errno;
    close(descriptor_);
    throw file_error("write", "a file in memory", reason);
}

MemoryFile::~MemoryFile() { close(descriptor_); }

}  // namespace fa_doctor::sys
