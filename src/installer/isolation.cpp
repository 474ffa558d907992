// A build gets its tools from an index. Behind an air gap it can only use those of the environment.
#include "fa_doctor/index/remote.hpp"
#include "fa_doctor/installer/installer.hpp"
#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::installer {
namespace {

constexpr const char* tools_out_of_reach =
    "the build tools for a pyproject.toml or setup.py cannot be fetched, so the installed ones were tried";

bool lacks_build_tools(const InstallerError& error) {
    return std::ranges::any_of(Strings{"Failed to resolve requirements from", "Failed to install requirements from",
                                       "Installing build dependencies: finished with status 'error'"},
                               [&](const std::string& words) { return text::contains(error.output, words); });
}

}  // namespace

bool Installer::has_index_in_reach() {
    return std::ranges::any_of(indexes().urls, [&](const std::string& address) {
        try {
            return index::require_answer(address, "setuptools", network_), true;
        } catch (const Error&) {
            return false;
        }
    });
}

sys::Outcome Installer::run_with_builds(sys::Invocation command, const std::string& failure) {
    try {
        return run_installer(command, failure);
    } catch (const InstallerError& error) {
        // An older setuptools passes over a [project] table, and builds an empty package named UNKNOWN.
        const bool is_too_old = setuptools_version_ && *setuptools_version_ < Version("61");
        if (!lacks_build_tools(error) || is_too_old || has_index_in_reach()) throw;
    }
    sys::log_info("No index is in reach, so the build uses the environment's own tools");
    command.arguments.emplace_back("--no-build-isolation");
    if (command.arguments.front() != uv_.path) command.arguments.emplace_back("--check-build-dependencies");
    try {
        return run_installer(std::move(command), failure + ": " + tools_out_of_reach);
    } catch (InstallerError& error) {
        error.lacks_index = true;
        throw;
    }
}

}  // namespace fa_doctor::installer
