#pragma once

#include "fa_doctor/index/sources.hpp"

// The history of any project on the installer's indexes.
namespace fa_doctor::index {

struct ProjectRelease {
    Version version;
    std::string day;             // of its first upload, as "2024-03-27"; empty where the index does not tell
    std::string uploaded;        // the same with its time
    std::string source;          // the URL of its source archive
    bool is_on_index = false;    // and not only in a folder
    std::optional<Wheel> wheel;  // one that fits this machine
    bool has_wheels = false;     // for any machine
    bool is_offered = false;     // it is not yanked, and takes this Python
};

/// The newest release of that day. If this Python has no wheel of it, the last of the next series that it has one of.
/// Null where there was none yet.
const ProjectRelease* release_of_day(const std::vector<ProjectRelease>& releases, const std::string& day);

/// Oldest first. Under `--offline`, only folders are read.
std::vector<ProjectRelease> list_releases(const std::string& project, const InstallerIndexes& indexes,
                                          const SourceOptions& sources, const Environment& environment,
                                          const net::Settings& settings);

}  // namespace fa_doctor::index
