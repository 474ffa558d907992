#pragma once

#include "fa_doctor/util/text.hpp"

namespace fa_doctor::sys {

/// The name of every environment variable of this process.
Strings variable_names();

}  // namespace fa_doctor::sys
