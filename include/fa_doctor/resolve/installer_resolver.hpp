#pragma once

#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/resolve/resolver.hpp"
#include "fa_doctor/sys/path.hpp"

namespace fa_doctor::resolve {

/// Asks uv, or pip where uv cannot be had or rejects a package that pip may accept.
class InstallerResolver : public Resolver {
public:
    enum class Target { this_environment, other_machine };

    /// With `wheels_only`, no source archive is taken.
    InstallerResolver(installer::Installer& installer, const Environment& environment, Target target, bool wheels_only)
        : installer_(installer), environment_(environment), target_(target), wheels_only_(wheels_only) {}

    Answer resolve(const ResolverInput& question) override;

private:
    /// The input as the text of files, with its stand-ins in a folder.
    struct Files {
        fs::path folder;
        std::string requirements;
        std::string constraints;
    };

    Files write_files(const ResolverInput& input, const fs::path& folder, bool with_installed) const;
    Resolution ask_uv(const ResolverInput& input, const fs::path& folder);
    Resolution ask_pip(const ResolverInput& input, const fs::path& folder);
    /// pip cannot choose a source archive without building it, so each version gets a stand-in.
    void list_source_versions(const std::string& package);
    /// Where the machine's glibc is unknown, it is at least what torch's own wheel needs.
    int glibc_minor() const;

    bool has_begun_ = false;
    installer::Installer& installer_;
    const Environment& environment_;
    Target target_;
    bool wheels_only_;
    std::map<std::string, Strings> source_versions_;
    Strings unbuildable_;
    bool builds_sources_ = false;  // so the index's files must outrank the stand-ins of installed packages
};

}  // namespace fa_doctor::resolve
