#pragma once

#include <string>
#include <string_view>

namespace fa_doctor::sys {

/// Text that a child can open by path while the object lives. Not even a kill leaves it behind, so it may hold a
/// secret. On Windows, the child must open it with FILE_SHARE_DELETE.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view contents);
    ~MemoryFile();
    MemoryFile(const MemoryFile&) = delete;
    MemoryFile& operator=(const MemoryFile&) = delete;

    const std::string& path() const { return path_; }

private:
    int descriptor_;
    std::string path_;
};

}  // namespace fa_doctor::sys
