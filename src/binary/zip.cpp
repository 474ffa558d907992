#include "fa_doctor/binary/zip.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <memory>

#include "fa_doctor/sys/signals.hpp"
#include "fa_doctor/util/text.hpp"

namespace fa_doctor::binary {
namespace {

constexpr uint64_t largest_directory = uint64_t{32} << 20;
constexpr uint64_t largest_small_member = uint64_t{16} << 20;
constexpr uint64_t block_size = uint64_t{256} << 10;
constexpr uint32_t in_zip64_field = 0xFFFFFFFF;
constexpr uint16_t stored_method = 0;
constexpr uint16_t deflated_method = 8;

struct Directory {
    uint64_t count;
    uint64_t size;
    uint64_t offset;
};

Directory locate_directory(ByteSource& source) {
    constexpr uint64_t end_record_size = 22;
    constexpr uint64_t locator_size = 20;
    const uint64_t tail_size = std::min(source.size(), 0xFFFF + end_record_size + locator_size);
    const auto tail = source.read(source.size() - tail_size, tail_size);
    const size_t end = tail_size < end_record_size ? tail.npos : tail.rfind("PK\x05\x06", tail_size - end_record_size);
    if (end == tail.npos) throw Malformed("it is not a zip archive, or is cut short");
    if (end < locator_size || tail.compare(end - locator_size, 4, "PK\x06\x07") != 0) {
        return {value_at<uint16_t>(tail, end + 10), value_at<uint32_t>(tail, end + 12),
                value_at<uint32_t>(tail, end + 16)};
    }
    const auto record = source.read(value_at<uint64_t>(tail, end - locator_size + 8), 56);
    if (!record.starts_with("PK\x06\x06")) throw Malformed("its zip64 record is missing");
    return {value_at<uint64_t>(record, 32), value_at<uint64_t>(record, 40), value_at<uint64_t>(record, 48)};
}

void read_zip64_fields(ZipMember& member, std::string_view extras) {
    while (extras.size() >= 4) {
        const auto body = slice(extras, 4, value_at<uint16_t>(extras, 2));
        size_t at = 0;
        for (uint64_t* field : {&member.size, &member.stored_size, &member.offset}) {
            if (value_at<uint16_t>(extras, 0) == 1 && *field == in_zip64_field) {
                *field = value_at<uint64_t>(body, std::exchange(at, at + 8));
            }
        }
        extras.remove_prefix(4 + body.size());
    }
}

class Inflater {
public:
    Inflater() {
        if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
    }
    ~Inflater() { inflateEnd(&stream_); }
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;

    /// Stops early where `take` returns false.
    template <class Take>
    void add(std::string& input, Take take) {
        stream_.next_in = reinterpret_cast<Bytef*>(input.data());
        stream_.avail_in = static_cast<uInt>(input.size());
        do {
            stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
            stream_.avail_out = static_cast<uInt>(output_.size());
            const int status = inflate(&stream_, Z_NO_FLUSH);
            if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
                throw Malformed("its compressed data is corrupt");
            }
            if (!take(std::string_view(output_.data(), output_.size() - stream_.avail_out))) return;
        } while (stream_.avail_out == 0);
    }

private:
    z_stream stream_{};
    std::string output_ = std::string(block_size, '\0');
};

}  // namespace

std::vector<ZipMember> read_zip_directory(ByteSource& source) {
    const auto directory = locate_directory(source);
    if (directory.count > most_zip_members || directory.size > largest_directory) {
        throw Malformed(fmt::format("it lists more than {} files, or its directory is over 32 MB", most_zip_members));
    }
    const auto listing = source.read(directory.offset, directory.size);
    std::vector<ZipMember> members;
    for (uint64_t at = 0; members.size() < directory.count;) {
        const auto entry = slice(listing, at, 46);
        if (!entry.starts_with("PK\x01\x02")) throw Malformed("its zip directory is corrupt");
        const auto name = slice(listing, at + entry.size(), value_at<uint16_t>(entry, 28));
        const auto extras = slice(listing, at + entry.size() + name.size(), value_at<uint16_t>(entry, 30));
        ZipMember member{std::string(name),
                         value_at<uint16_t>(entry, 10),
                         value_at<uint32_t>(entry, 16),
                         value_at<uint32_t>(entry, 20),
                         value_at<uint32_t>(entry, 24),
                         value_at<uint32_t>(entry, 42)};
        read_zip64_fields(member, extras);
        if ((value_at<uint16_t>(entry, 8) & 1) != 0) throw Malformed("it is encrypted");
        if (member.size > largest_zip_member) {
            throw Malformed(fmt::format("{} would inflate to more than 8 GB", text::shortened(name, 200)));
        }
        members.push_back(std::move(member));
        at += entry.size() + name.size() + extras.size() + value_at<uint16_t>(entry, 32);
    }
    return members;
}

bool inflate_member(ByteSource& source, const ZipMember& member, const std::function<void(std::string_view)>& take,
                    ReadLimits limits) {
    const auto name = text::shortened(member.name, 200);
    if (member.method != stored_method && member.method != deflated_method) {
        throw Malformed(name + " uses a compression other than deflate");
    }
    const auto header = source.read(member.offset, 30);
    if (!header.starts_with("PK\x03\x04")) throw Malformed(name + " is not where the zip directory says");
    const uint64_t start =
        member.offset + header.size() + value_at<uint16_t>(header, 26) + value_at<uint16_t>(header, 28);

    uint64_t produced = 0;
    uLong crc = 0;
    const auto pass_on = [&](std::string_view bytes) {
        produced += bytes.size();
        if (produced > member.size) throw Malformed(name + " inflates to more than its stated size");
        crc = crc32(crc, reinterpret_cast<const Bytef*>(bytes.data()), static_cast<uInt>(bytes.size()));
        take(bytes);
        return produced <= limits.inflated;
    };
    Inflater inflater;
    const uint64_t readable = std::min(member.stored_size, limits.stored);
    for (uint64_t done = 0; done < readable && produced <= limits.inflated; done += block_size) {
        sys::throw_if_interrupted();
        auto block = source.read(start + done, std::min(block_size, readable - done));
        if (member.method == stored_method) {
            pass_on(block);
        } else {
            inflater.add(block, pass_on);
        }
    }
    if (readable < member.stored_size || produced > limits.inflated) return false;
    if (produced != member.size || crc != member.crc) throw Malformed(name + " fails its checksum");
    return true;
}

std::string read_member(ByteSource& source, const ZipMember& member) {
    if (member.size > largest_small_member) throw Malformed(text::shortened(member.name, 200) + " is over 16 MB");
    std::string contents;
    inflate_member(source, member, [&](std::string_view bytes) { contents += bytes; });
    return contents;
}

}  // namespace fa_doctor::binary
