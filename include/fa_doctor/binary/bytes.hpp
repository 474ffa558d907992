#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/util/error.hpp"

// Every read of an outside file goes through these, and throws Malformed where it would leave the file.
namespace fa_doctor::binary {

static_assert(std::endian::native == std::endian::little, "the formats read here are little-endian");

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) {
        throw Malformed("it is truncated, or an offset in it is wrong");
    }
    return bytes.substr(offset, size);
}

template <class Value>
Value value_at(std::string_view bytes, uint64_t offset) {
    Value value;
    std::memcpy(&value, &slice(bytes, offset, sizeof value).front(), sizeof value);
    return value;
}

/// Limited in length, so that many names pointing into one endless string stay cheap.
inline std::string_view string_at(std::string_view bytes, uint64_t offset) {
    constexpr size_t longest_name = size_t{64} << 10;
    const auto rest = offset < bytes.size() ? bytes.substr(offset, longest_name) : std::string_view();
    const size_t end = rest.find('\0');
    if (end == rest.npos) throw Malformed("a name in it has no end");
    return rest.substr(0, end);
}

/// Bytes that may be on disk, in memory or behind a URL.
class ByteSource {
public:
    virtual ~ByteSource() = default;
    virtual uint64_t size() const = 0;

    std::string read(uint64_t offset, uint64_t count) {
        auto bytes = offset <= size() && count <= size() - offset ? fetch(offset, count) : std::string();
        if (bytes.size() != count) throw Malformed("it is truncated, or an offset in it is wrong");
        return bytes;
    }

private:
    virtual std::string fetch(uint64_t offset, uint64_t count) = 0;
};

/// A file that is read in ranges by a function, as one behind a URL is.
class RangeSource : public ByteSource {
public:
    using Reader = std::function<std::string(uint64_t offset, uint64_t count)>;

    RangeSource(uint64_t size, Reader reader) : size_(size), reader_(std::move(reader)) {}
    uint64_t size() const override { return size_; }

private:
    std::string fetch(uint64_t offset, uint64_t count) override { return reader_(offset, count); }

    uint64_t size_;
    Reader reader_;
};

class FileSource : public ByteSource {
public:
    explicit FileSource(const sys::File& file) : file_(file), size_(file.size()) {}
    uint64_t size() const override { return size_; }

private:
    std::string fetch(uint64_t offset, uint64_t count) override {
        std::string bytes(count, '\0');
        bytes.resize(file_.read_at(offset, bytes.data(), count));
        return bytes;
    }

    const sys::File& file_;
    uint64_t size_;
};

class MemorySource : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes) : bytes_(bytes) {}
    uint64_t size() const override { return bytes_.size(); }

private:
    std::string fetch(uint64_t offset, uint64_t count) override { return std::string(bytes_.substr(offset, count)); }

    std::string_view bytes_;
};

}  // namespace fa_doctor::binary
