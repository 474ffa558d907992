#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fa_doctor/index/sources.hpp"
#include "fa_doctor/install/constraints.hpp"
#include "fa_doctor/install/uv_settings.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/pep/requirement_list.hpp"
#include "fa_doctor/plan/request.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::install {

/// Keeps the installer's output, for `explain`.
class InstallerError : public Error {
public:
    InstallerError(const std::string& message, std::string output)
        : Error(Exit::failed, "installer", message), output(std::move(output)) {}

    std::string output;
};

/// Whether the installer answered that no version will do, as opposed to failing on the way.
bool found_no_version(const InstallerError& error);

/// What a requirements file says of where packages come from, beyond the indexes and folders that it adds.
struct FileSettings {
    std::string index;  // in the place of the installer's own
    bool no_index = false;
    std::vector<RequirementList::Option> options;
};

struct InstallerSettings {
    std::string choice;  // "pip", "uv", or empty for pip where there is one
    net::Settings network;
    index::SourceOptions sources;
    FileSettings from_files;
    bool break_system_packages = false;
    int lock_descriptor = -1;
};

/// One interpreter's pip, or uv. It installs only what it is given, so it cannot replace torch unasked.
/// Of the user's settings it keeps those that say where packages come from, and none that says where they go.
class Installer {
public:
    Installer(Python python, InstallerSettings settings);

    bool is_uv() const { return settings_.choice == "uv" || (settings_.choice.empty() && !python_.has_pip); }
    const Python& python() const { return python_; }

    /// Throws where the installer is missing, or cannot install there.
    void require_usable(bool user_site) const;

    const Strings& find_links() const { return settings_.sources.find_links; }
    /// Those in this installer's settings whose markers hold.
    const UserConstraints& constraints(const Environment& environment) const;
    UserConstraints constraints_on(const std::string& package, const Environment& environment) const {
        return install::constraints_on(constraints(environment), package);
    }

    /// Installs exactly these below `prefix`, which is laid out as a virtual environment. All or none have hashes.
    void fetch_into(const std::string& prefix, const std::vector<plan::RequestItem>& wishes, bool avoids_cache) const;

    /// The same for each "NAME @ file://...", with no index and no settings.
    void unpack_into(const std::string& prefix, const Strings& wheels) const;

    /// Saves their wheels with pip, for the machine that the `platform` options describe.
    void download(const std::string& folder, const std::vector<plan::RequestItem>& wishes, const Strings& platform,
                  const std::string& scratch) const;

    /// Installs each "NAME @ file://..." into the environment, with no index and no settings.
    void install_files(const Strings& wheels, bool user_site) const;

    /// Installs into a folder that can be put on PYTHONPATH.
    void lend(const Strings& requirements, const std::string& folder) const;

    /// With uv: what it would install, as it prints that. Nothing is changed.
    std::string dry_run_with_uv(const Strings& arguments) const;

    /// pip with the user's indexes and our network settings. With no pip of its own, Python borrows one in `scratch`.
    sys::Invocation pip_command(const Strings& arguments, const std::string& scratch) const;

private:
    enum class Reach { local_files, indexes };

    UserConstraints read_all_constraints(const MarkerValues& markers) const;
    sys::Invocation pip(Reach reach, const Strings& arguments) const;
    sys::Invocation uv(Reach reach, const Strings& arguments) const;
    void add_network_variables(sys::Invocation& command) const;
    sys::Outcome run_fetching_uv(sys::Invocation command, const std::string& failure) const;
    void install_local(const Strings& arguments, const Strings& pip_options) const;
    std::string requirements_text(const std::vector<plan::RequestItem>& wishes) const;
    std::string failure_to_get(const Strings& requirements) const;
    Strings addresses(const Strings& places) const;
    bool must_not_cache() const;
    const std::string& own_scratch() const;

    Python python_;
    InstallerSettings settings_;
    mutable std::optional<UserConstraints> constraints_;   // read when first needed
    mutable std::unique_ptr<sys::ScratchFolder> scratch_;  // made when first needed
};

IndexSettings pip_indexes(const Python& python);

/// Throws an InstallerError that starts with `failure`.
sys::Outcome run_installer(sys::Invocation command, const std::string& failure);

}  // namespace fa_doctor::install
