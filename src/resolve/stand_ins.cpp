#include "fa_doctor/resolve/stand_ins.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include "fa_doctor/pep/wheel_name.hpp"
#include "fa_doctor/sys/file.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::resolve {
namespace {

std::string little_endian(size_t value, int bytes) {
    std::string text;
    for (int index = 0; index < bytes; ++index) text += static_cast<char>(value >> (8 * index));
    return text;
}

/// A zip archive whose members are stored as they are, dated 1980-01-01.
std::string stored_zip(const std::vector<std::pair<std::string, std::string>>& members) {
    std::string body;
    std::string directory;
    for (const auto& [name, contents] : members) {
        const auto crc = crc32(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
        const auto header = little_endian(20, 2) + little_endian(0, 6) + little_endian(0x21, 2) +
                            little_endian(crc, 4) + little_endian(contents.size(), 4) +
                            little_endian(contents.size(), 4) + little_endian(name.size(), 2) + little_endian(0, 2);
        directory +=
            "PK\1\2" + little_endian(20, 2) + header + std::string(10, '\0') + little_endian(body.size(), 4) + name;
        body += "PK\3\4" + header + name + contents;
    }
    return body + directory + "PK\5\6" + little_endian(0, 4) + little_endian(members.size(), 2) +
           little_endian(members.size(), 2) + little_endian(directory.size(), 4) + little_endian(body.size(), 4) +
           little_endian(0, 2);
}

}  // namespace

std::string write_stand_in(const fs::path& folder, const Metadata& metadata, bool ranks_last) {
    const auto stem = text::replace_all(metadata.name, "-", "_") + "-" + text::replace_all(metadata.version, "-", ".");
    const auto filename = stem + (ranks_last ? "-py30-none-any.whl" : "-py3-none-any.whl");
    if (!WheelName::parse(filename) || text::contains(filename, "/")) return "";
    auto headers = fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", metadata.name, metadata.version);
    if (!metadata.requires_python.empty()) headers += "Requires-Python: " + metadata.requires_python + "\n";
    for (const auto& extra : metadata.provides_extras) headers += "Provides-Extra: " + extra + "\n";
    for (const auto& line : metadata.requirements) headers += "Requires-Dist: " + line + "\n";
    sys::File::create(folder / filename)
        .write_at(0, stored_zip(
                         {{stem + ".dist-info/METADATA", headers},
                          {stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
                          {stem + ".dist-info/RECORD", ""}}));
    return url::from_path((folder / filename).string());
}

}  // namespace fa_doctor::resolve
