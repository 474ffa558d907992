#pragma once

#include "fa_doctor/cure/installed.hpp"

namespace fa_doctor::cure {

struct Provider {
    std::string package;
    std::string named_by;  // "an extra of trl names it"
};

/// The package for a module that nothing installed has. It must be named by our own table, by an installed package's
/// extra, or by another release of the caller or of one of its dependencies; and it must hold that module.
std::optional<Provider> find_provider(const Failure& failure, const Installed& installed, ReleaseReader& reader,
                                      const Catalog& catalog);

}  // namespace fa_doctor::cure
