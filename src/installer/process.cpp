#include "fa_doctor/installer/process.hpp"

#include <fmt/core.h>

#include "fa_doctor/sys/log.hpp"

namespace fa_doctor::installer {
namespace {

/// Both installers write "Downloading NAME (SIZE)", and uv "Building NAME".
void show_slow_steps(std::string_view line) {
    line = text::trim(line);
    const bool is_large = std::ranges::any_of(Strings{"MB)", "MiB)", "GB)", "GiB)"},
                                              [&](const std::string& unit) { return line.ends_with(unit); });
    ((line.starts_with("Downloading ") && is_large) || line.starts_with("Building ") ? sys::log_info
                                                                                     : sys::log_debug)(line);
}

std::string on_one_line(std::string_view lines) {
    const auto words = text::words(lines);
    return text::join({words.begin(), words.end()}, " ");
}

}  // namespace

bool is_unreachable(const Error& error) {
    const auto* failure = dynamic_cast<const InstallerError*>(&error);
    if (failure == nullptr) return text::contains(error.what(), "uv is not on PATH");
    if (failure->lacks_index) return true;
    return std::ranges::any_of(Strings{"Failed to fetch", "Request failed", "Retrying (", "Could not fetch URL"},
                               [&](const std::string& words) { return text::contains(failure->output, words); });
}

std::string hash_options(const Strings& hashes) {
    std::string options;
    for (const auto& hash : hashes) options += (text::contains(hash, ":") ? " --hash=" : " --hash=sha256:") + hash;
    return options;
}

sys::Outcome run_installer(sys::Invocation command, const std::string& failure) {
    if (!command.on_line) command.on_line = show_slow_steps;
    auto outcome = sys::run(std::move(command));
    if (outcome.ok()) return outcome;
    const auto& said = outcome.err;
    if (text::contains(said, "No space left on device"))
        throw InstallerError(failure + ": No space left on device, here or in TMPDIR", "");
    for (const char* mismatch : {"Hash mismatch for", "tampered with them."}) {
        if (text::contains(said, mismatch)) {
            throw Error(Exit::failed, "hash",
                        "a file does not have the hash that is listed for it: " +
                            text::shortened(on_one_line(text::after(said, mismatch)), 500));
        }
    }
    // uv states the failure first and its causes after it; pip ends with the failure.
    const auto of_uv = text::before(text::after("\n" + said, "\nerror: "), "\n\n").size();
    const auto cause = of_uv > 0 && !text::contains(said, "ERROR: ")
                           ? "said: " + text::shortened(on_one_line(text::after(said, "error: ").substr(0, of_uv)), 600)
                           : outcome.describe();
    throw InstallerError(fmt::format("{}: the installer {}", failure, cause), outcome.out + said);
}

}  // namespace fa_doctor::installer
