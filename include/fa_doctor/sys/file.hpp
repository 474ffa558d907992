#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::sys {

/// An open file. Reads and writes name their offset, so threads can share one.
class File {
public:
    /// Regular files only, so that a FIFO in the wrong place cannot hang a probe.
    static std::optional<File> try_open(const fs::path& path);

    /// Throws an input error that says why not.
    static File open(const fs::path& path);

    /// Anything that can be read in order, pipes included; "-" is standard input.
    static File open_stream(const fs::path& path);
    static File create(const fs::path& path);
    static File open_or_create(const fs::path& path);

    /// A file with no name, which not even a kill leaves behind.
    static File anonymous(const fs::path& folder);

    /// Takes an exclusive lock on a file or folder, calling out once if it has to wait.
    static File lock(const fs::path& path, std::string_view waiting_message);
    static std::optional<File> try_lock(const fs::path& path);

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    /// On Windows it is a handle, whose value fits.
    int descriptor() const { return descriptor_; }

    /// A new descriptor of the C library's, which blocks as it reads. The caller closes it.
    int duplicate() const;
    uint64_t size() const;

    /// These two return less than `size` only at the end.
    size_t read_at(uint64_t offset, char* buffer, size_t size) const;
    size_t read(char* buffer, size_t size) const;
    void write_at(uint64_t offset, std::string_view bytes) const;
    void resize(uint64_t size) const;
    void sync() const;

private:
    File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
    static File open_for_writing(const fs::path& path, bool truncates);

    int descriptor_;
    std::string path_;
};

/// A read-only view of a whole file, paged in where it is touched. Windows does not delete a file that has one.
class MappedFile {
public:
    explicit MappedFile(const File& file);
    ~MappedFile();
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;

    std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

private:
    void* address_ = nullptr;
    size_t size_ = 0;
};

}  // namespace fa_doctor::sys
