#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "fa_doctor/transaction/changes.hpp"
#include "fa_doctor/transaction/origin.hpp"
#include "fa_doctor/transaction/target.hpp"

namespace fa_doctor::transaction {

/// A change that is never made, whatever the options.
class Unsafe : public std::runtime_error {
public:
    Unsafe(std::string package, const std::string& reason) : std::runtime_error(reason), package(std::move(package)) {}

    std::string package;
};

/// Adds what the package replaces, and throws where the change must not be made.
PackageChange checked(PackageChange change, const probe::Machine& machine, const Target& target);

/// Makes all the changes or none. `accept` is asked once the files are in place; if it says no, or anything throws, the
/// environment is put back file for file. Returns its answer. Throws JournalLeft where putting back fails.
bool apply(const Changes& changes, const Target& target, const std::function<bool()>& accept);

}  // namespace fa_doctor::transaction
