#pragma once

#include "fa_doctor/install/closure.hpp"
#include "fa_doctor/probe/distributions.hpp"
#include "fa_doctor/sys/files.hpp"

// Getting what a few wheels need and an environment lacks, without changing what it has.
namespace fa_doctor::install {

/// Adds their missing needs, and theirs. torch is never among them. `installed` tells what an extra of a present
/// package needs.
Closure with_missing_needs(const std::vector<Metadata>& packages, const std::vector<probe::Distribution>& installed,
                           const Environment& environment, const Fetcher& fetcher, const Installer& installer);

/// Wheels that pip saves for a machine that may be another one.
class WheelSaver {
public:
    WheelSaver(const Installer& installer, const Environment& environment);

    /// It must not outlive this object.
    Fetcher fetcher();

    /// Those of the closure's packages that were saved here.
    Strings paths_for(const Closure& closure) const;

private:
    std::vector<Metadata> fetch(const std::vector<plan::RequestItem>& wishes);

    const Installer& installer_;
    Strings platform_;
    sys::ScratchFolder scratch_;
    int rounds_ = 0;
    std::map<std::pair<std::string, std::string>, std::string> paths_;  // by name and version
};

}  // namespace fa_doctor::install
