#pragma once

#include <string>
#include <string_view>

namespace fa_doctor::sys {

/// The certificates of a PEM text, without the private key that may be kept with them.
std::string certificates_in_pem(std::string_view pem);

/// As PEM, the authorities that the system keeps in no file: those of Windows' store.
std::string stored_certificates();

}  // namespace fa_doctor::sys
