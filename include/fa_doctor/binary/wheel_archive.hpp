#pragma once

#include <string>
#include <vector>

#include "fa_doctor/binary/zip.hpp"
#include "fa_doctor/pep/metadata.hpp"

namespace fa_doctor::binary {

/// Where an installer puts one file of a wheel.
struct WheelFile {
    std::string scheme;                 // "site", "scripts", "headers" or "data"
    std::string path;                   // relative, and checked to stay inside its scheme's folder
    const ZipMember* member = nullptr;  // none for a script that the installer writes
};

/// Throws Malformed for anything that is not a wheel, or that has a path leading out of its folder.
class WheelArchive {
public:
    explicit WheelArchive(ByteSource& source);
    WheelArchive(const WheelArchive&) = delete;
    WheelArchive& operator=(const WheelArchive&) = delete;

    ByteSource& source() const { return source_; }
    const std::string& dist_info() const { return dist_info_; }
    const Metadata& metadata() const { return metadata_; }
    const std::vector<WheelFile>& files() const { return files_; }

    /// Of the system that the wheel is for, since some bring those of others too.
    bool is_library(const WheelFile& file) const {
        return file.scheme == "site" && is_library_name_of(file.path, is_for_windows_);
    }

private:
    const ZipMember* find(const std::string& name) const;
    void add_entry_point_scripts();

    ByteSource& source_;
    std::vector<ZipMember> members_;
    std::string dist_info_;
    Metadata metadata_;
    std::vector<WheelFile> files_;
    bool is_for_windows_ = false;
};

/// A wheel on disk.
struct OpenWheel {
    explicit OpenWheel(const std::string& path) : file(sys::File::open(path)), source(file), archive(source) {}

    sys::File file;
    FileSource source;
    WheelArchive archive;
};

}  // namespace fa_doctor::binary
