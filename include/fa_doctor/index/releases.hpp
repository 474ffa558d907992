#pragma once

#include "fa_doctor/index/sources.hpp"

// The history of any project on the installer's indexes.
namespace fa_doctor::index {

struct ProjectRelease {
    Version version;
    std::string day;             // of its first upload, as "2024-03-27"; empty where the index does not tell
    std::optional<Wheel> wheel;  // one that fits this machine
    bool has_wheels = false;     // for any machine
    bool is_offered = false;     // it is not yanked, and takes this Python
};

/// Oldest first. Under `--offline`, only folders are read.
std::vector<ProjectRelease> list_releases(const std::string& project, const InstallerIndexes& indexes,
                                          const SourceOptions& sources, const Environment& environment,
                                          const net::Settings& settings);

}  // namespace fa_doctor::index
