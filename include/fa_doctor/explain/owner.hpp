#pragma once

#include <string>

#include "fa_doctor/explain/scanner.hpp"

namespace fa_doctor::explain {

/// The distribution whose file, traceback or build a message belongs to; empty where the log does not show it.
std::string owner_of(const Hit& hit, const Hits& hits, const LogCatalog& tables);

/// Whether a name is known to be that of a distribution, and so is safe to hand to an installer.
bool is_known_distribution(const std::string& name, const LogCatalog& tables);

/// The same for the ordinary packages around torch, which are not followed through a traceback.
bool is_listed_distribution(const std::string& name, const LogCatalog& tables);

/// The distribution that a dotted module belongs to; empty for one that the tables do not have.
std::string distribution_of(std::string_view module, const LogCatalog& tables);

/// The distribution of a well-known class, given as "Trainer" or "Trainer.train"; else empty.
std::string distribution_of_class(std::string_view dotted, const LogCatalog& tables);

/// The package that lacks a name of this module, class or function; empty where the log does not show it.
std::string owner_of_name(const Hit& hit, const std::string& holder, const LogCatalog& tables);

/// The innermost installed package in the traceback above the message, other than `callee`.
std::string caller_of(const Hit& hit, const std::string& callee, const LogCatalog& tables);

/// The innermost package that the traceback above the message was importing, among torch and the known ones.
std::string importer_of(const Hit& hit, const LogCatalog& tables);

/// The line of that traceback which names the file that raised.
std::string last_frame(const Hit& hit);

}  // namespace fa_doctor::explain
