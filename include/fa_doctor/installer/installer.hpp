#pragma once

#include <memory>

#include "fa_doctor/installer/process.hpp"
#include "fa_doctor/installer/settings.hpp"
#include "fa_doctor/installer/uv_binary.hpp"
#include "fa_doctor/pep/metadata.hpp"
#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::installer {

struct InstallerOptions {
    std::string choice;  // "pip", "uv", or empty for uv where it can be had
    index::SourceOptions sources;
    std::vector<RequirementList::Option> file_options;  // of requirement files, such as --pre
    int lock_descriptor = -1;
};

/// Of each package in the file that `pip install --report` wrote.
std::vector<Metadata> metadata_in_report(const fs::path& path);

/// What uv is to call an index that a package is tied to. It gets the login in variables of that name.
std::string name_of_tied_index(const std::string& address);

/// pip and uv, under the settings of whichever the user configured. Neither is ever run on the environment itself.
class Installer {
public:
    /// `environment` is this machine's. `network` must outlive the object, and gets the logins of the indexes.
    Installer(const Environment& environment, InstallerOptions options, net::Settings& network, const Catalog& catalog);

    const UserSettings& user_settings();
    /// The indexes in force: the user's, or those that the command names in their place. They hold no login.
    const index::InstallerIndexes& indexes();
    /// With what the constraints files add. It must be given before `indexes` is first asked.
    void set_sources(index::SourceOptions sources) { options_.sources = std::move(sources); }
    const index::SourceOptions& sources() const { return options_.sources; }

    /// The first call may fetch uv. Throws where neither tool can be had.
    bool uses_uv();
    /// For a package that uv rejects. Returns false where pip cannot take over.
    bool switch_to_pip();
    /// Offline, uv first gets only the folders, since its cache may list a file that it does not hold. Returns false
    /// where it has been given its cache already.
    bool add_cached_indexes() { return network_.offline && uses_uv() && !std::exchange(uses_cached_indexes_, true); }
    const net::Settings& network() const { return network_; }
    fs::path scratch();

    /// Runs `uv pip ARGUMENTS` or `pip ARGUMENTS`, with `requirements` as a requirements file. Throws as run_installer.
    sys::Outcome run_uv(const Strings& arguments, const std::string& requirements, const std::string& failure,
                        const std::string& more_config = "");
    sys::Outcome run_pip(Strings arguments, const std::string& requirements, const std::string& failure);

    /// Installs exactly the `requirements`, without their dependencies, below a prefix that is laid out as a virtual
    /// environment. For pip, all or none have hashes.
    void install_into(const std::string& prefix, const std::string& requirements, const Strings& options,
                      const std::string& failure);
    /// Installs build tools, of any date, into a folder that can be put on PYTHONPATH.
    void install_tools(const Strings& requirements, const std::string& folder);
    /// What the project's build backend says of it, whichever Python it needs.
    Metadata metadata_of(const std::string& folder);
    /// What the uv.lock of that folder lists. `name` is how messages call it.
    RequirementList read_uv_lock(const std::string& folder, const std::string& name, const ProjectParts& parts);
    /// A program that is to use the network as the installer does.
    sys::Invocation with_network(Strings arguments);
    const Python& python() const { return python_; }
    /// From the command, a project, UV_EXCLUDE_NEWER or the installer's settings, as it is written there.
    std::string exclude_newer();
    /// pip's command, for a caller that adds to it. A Python without pip gets one in the scratch folder.
    sys::Invocation pip_command(const Strings& arguments);
    /// Whether pip is 22.2 or later, which can report what it would install. An older one borrows a newer.
    bool pip_can_report();

    /// As a URL with its login, and with no blank or comma, since those separate the items of a variable.
    std::string address_for_installer(const std::string& place) const;

private:
    bool has_pip() const { return !python_.executable.empty() && python_.has_pip; }
    UserSettings read_user_settings();
    bool uv_can_take_pips_settings();
    Strings find_links();
    bool must_not_cache();
    void add_network_variables(sys::Invocation& command);
    void add_pips_settings_for_uv(sys::Invocation& command);
    void borrow_pip(const char* requirement = "pip>=22.2");
    bool has_index_in_reach();
    /// As run_installer. Where no index can give a build its tools, it runs again with those that are installed.
    sys::Outcome run_with_builds(sys::Invocation command, const std::string& failure);

    Python python_;
    std::optional<Version> pip_version_;
    std::optional<Version> setuptools_version_;
    InstallerOptions options_;
    net::Settings& network_;
    const Catalog& catalog_;
    UvBinary uv_;
    std::optional<UserSettings> user_settings_;
    std::optional<index::InstallerIndexes> indexes_;
    std::optional<bool> uses_uv_;
    bool uses_cached_indexes_ = false;
    bool is_getting_tools_ = false;
    bool needs_pkg_resources_ = false;  // for some source archive's build
    std::string borrowed_pip_;
    std::unique_ptr<sys::ScratchFolder> scratch_;
};

}  // namespace fa_doctor::installer
