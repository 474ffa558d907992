#pragma once

#include "fa_doctor/commands/release_dates.hpp"
#include "fa_doctor/installer/installer.hpp"

namespace fa_doctor::commands {

/// Finds the packages whose build imports torch, and asks for our own build of them. The installer would build them in
/// isolation: without torch, or against another.
class SourceBuilds {
public:
    SourceBuilds(installer::Installer& installer, ReleaseDates& dates, const Catalog& catalog)
        : installer_(installer), dates_(dates), catalog_(catalog) {}

    void take_listed(plan::Request& request);

    /// These return whether they found one.
    bool take_resolved(const Resolution& changes, plan::Request& request);
    bool take_failed(std::string_view installer_output, plan::Request& request);

private:
    const std::optional<SourceTree>& tree_at(const std::string& address);
    void take(plan::RequestItem item, SourceTree tree, plan::Request& request) const;

    installer::Installer& installer_;
    ReleaseDates& dates_;
    const Catalog& catalog_;
    std::map<std::string, std::optional<SourceTree>> trees_;
};

}  // namespace fa_doctor::commands
