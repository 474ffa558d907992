#pragma once

#include <map>
#include <string>

#include "fa_doctor/probe/machine.hpp"
#include "fa_doctor/sys/file.hpp"

namespace fa_doctor::transaction {

/// Where an install would write.
struct Target {
    std::map<std::string, std::string> folders;  // "platlib", "purelib", "scripts", "data" and "include"
    bool user = false;

    const std::string& site() const { return folders.at("platlib"); }
    Strings sites() const {
        return site() == folders.at("purelib") ? Strings{site()} : Strings{site(), folders.at("purelib")};
    }
    std::string journal() const { return fs::path(site()) / probe::journal_folder_name; }
};

/// The user's own site only where torch lives there: anything put in it reaches every environment of that Python.
Target find_target(const probe::Machine& machine);

/// Throws for an environment that PEP 668 protects, or that cannot be written.
void require_changeable(const Target& target, const Python& python, bool break_system_packages);

/// Waits for any other install. The installer inherits the lock, so it holds even if this process is killed.
sys::File lock_environment(const fs::path& site);

}  // namespace fa_doctor::transaction
