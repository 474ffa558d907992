#pragma once

#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/util/error.hpp"

namespace fa_doctor::installer {

/// A failed run of pip or uv. It keeps the output, for `explain`.
class InstallerError : public Error {
public:
    InstallerError(const std::string& message, std::string output)
        : Error(Exit::failed, "installer", message), output(std::move(output)) {}

    std::string output;
    bool lacks_index = false;  // although the output does not say so
};

/// Whether the installer could not be had, or could not reach an index.
bool is_unreachable(const Error& error);

/// " --hash=sha256:..." for each, as a line of a requirements file ends. A bare digest is a SHA-256.
std::string hash_options(const Strings& hashes);

/// Throws an InstallerError that starts with `failure`, or the error `hash` for a file that is not as listed.
sys::Outcome run_installer(sys::Invocation command, const std::string& failure);

}  // namespace fa_doctor::installer
