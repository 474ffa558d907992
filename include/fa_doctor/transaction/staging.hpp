#pragma once

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/net/downloads.hpp"
#include "fa_doctor/pep/pylock.hpp"
#include "fa_doctor/plan/selection.hpp"
#include "fa_doctor/transaction/changes.hpp"

namespace fa_doctor::transaction {

/// Packages that are installed beside the environment, on its own disk, and wait to be moved in. It lies in the
/// journal's folder, so that what a kill leaves of it is cleared up with the journal.
class StagingArea {
public:
    StagingArea(const probe::Machine& machine, const Target& target, installer::Installer& installer);
    ~StagingArea();
    StagingArea(const StagingArea&) = delete;
    StagingArea& operator=(const StagingArea&) = delete;

    /// Has the installer fetch them.
    void add_packages(const std::vector<LockedPackage>& packages, const plan::Request& request,
                      const plan::Selection& selection);
    /// `files` has the downloaded wheel of each package.
    void add_wheels(const std::vector<LockedPackage>& packages, const std::map<std::string, net::StoredFile>& files,
                    const plan::Selection& selection, const Catalog& catalog);
    void add_removal(const std::string& package);
    /// Removes a folder that an interrupted installer left.
    void add_leftover(const std::string& path);

    /// In the order in which they were added. Of two that hold one path, the later one's file is taken.
    const Changes& changes() const { return changes_; }
    /// A folder of links that looks as site-packages would after the changes.
    std::string write_preview();

    /// The restored packages whose files are not those that were recorded.
    const Strings& unlike_recorded() const { return unlike_recorded_; }

private:
    /// Compares a staged package with its record, and puts the user's edits back in.
    void restore(const probe::Distribution& staged, const RecordedPackage& recorded);
    fs::path new_folder();
    fs::path install(const std::string& requirements, const Strings& options, const std::string& failure);
    void take(const fs::path& prefix, const std::vector<LockedPackage>& packages, const plan::Selection& selection);

    const probe::Machine& machine_;
    const Target& target_;
    installer::Installer& installer_;
    fs::path folder_;
    std::string first_existing_;  // of its parents
    int folders_made_ = 0;
    Changes changes_;
    Strings unlike_recorded_;
};

}  // namespace fa_doctor::transaction
