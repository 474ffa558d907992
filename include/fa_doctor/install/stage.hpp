#pragma once

#include "fa_doctor/install/closure.hpp"
#include "fa_doctor/install/needed_wheels.hpp"
#include "fa_doctor/transaction/changes.hpp"

// Packages that are installed beside the environment, on its own disk, and wait to be moved in.
namespace fa_doctor::install {

/// It lies in the journal's folder, so that what a kill leaves of it is cleared up with the journal.
class Stage {
public:
    Stage(const probe::Machine& machine, const Target& target, const Installer& installer);
    ~Stage();
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;

    /// It must not outlive this object.
    Fetcher fetcher();

    void add_wheels(const std::vector<SoundWheel>& wheels, const Knowledge& knowledge);

    /// One for each of the closure's packages that is staged, in its order, and one for each that it removes.
    Changes changes_for(const Closure& closure) const;

    /// A folder of links that looks as site-packages would after the changes.
    std::string lay_out_view(const Changes& changes);

private:
    std::string new_folder();
    std::vector<Metadata> fetch(const std::vector<plan::RequestItem>& wishes);
    std::vector<probe::Distribution> fetch_alike(const std::vector<plan::RequestItem>& wishes, bool avoids_cache);
    PackageChange& keep(const probe::Distribution& staged);

    const probe::Machine& machine_;
    const Target& target_;
    const Installer& installer_;
    std::string folder_;
    std::string first_existing_;  // of its parents
    int folders_made_ = 0;
    std::map<std::pair<std::string, std::string>, PackageChange> packages_;  // by name and version
};

/// The address that `pip freeze` is to give for it; none for a wheel from the installer's own index.
Origin origin_of(const SoundWheel& sound, const Knowledge& knowledge);

}  // namespace fa_doctor::install
