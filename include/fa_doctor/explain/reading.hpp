#pragma once

#include <optional>
#include <string>

#include "fa_doctor/explain/facts.hpp"
#include "fa_doctor/explain/scanner.hpp"

namespace fa_doctor::explain {

/// What a hit means in the light of the rest of the log and of the environment.
struct Reading {
    const Hit* hit = nullptr;
    const Signature* signature = nullptr;  // where its redirects lead
    Role role = Role::cause;
    std::string name;  // the symbol, library, header or module that the message is about
    bool names_symbol = false;
    std::string package;
    std::string importer;                      // the known package whose import was under way
    std::string module;                        // that lacks `name`, or is itself missing
    std::string need;                          // the requirement that the message states
    std::string caller;                        // the package that wanted it
    const catalog::Row* moved_name = nullptr;  // where it is known which release brought or removed it
    bool is_in_build = false;
    bool is_package_a_guess = false;
    bool is_overcome = false;  // a later attempt got past it
};

Reading read_hit(const Hit& hit, const Hits& hits, const Facts& facts, const LogCatalog& tables);

/// Throws on a test that it does not know.
bool holds(const Condition& condition, const Reading& reading, const Hits& hits, const Facts& facts,
           const LogCatalog& tables);

}  // namespace fa_doctor::explain
