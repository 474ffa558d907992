#pragma once

#include <string>

#include "fa_doctor/catalog/catalog.hpp"

namespace fa_doctor::diagnose {

/// The packages that a diagnosis is about.
struct Scope {
    Strings named;                    // none: the default package, and whatever else is installed and known
    Strings required;                 // their absence is an error
    bool is_all_installed = false;    // it is about every installed extension
    bool leaves_out_default = false;  // since that is not installed

    /// The named and the required.
    Strings asked_for() const;
    bool includes(const std::string& package) const { return named.empty() || has(named, package); }

    /// The specs of the named packages that have one, or the default package's.
    std::vector<const catalog::PackageSpec*> specs(const Catalog& catalog) const;

    /// The package to name a wheel for; null where only packages without wheels were named.
    const catalog::PackageSpec* wheel_package(const Catalog& catalog) const;

    /// Some packages are always examined, but their faults count only where one is named or imported.
    bool cares_about(const std::string& package, const Catalog& catalog) const;
};

}  // namespace fa_doctor::diagnose
