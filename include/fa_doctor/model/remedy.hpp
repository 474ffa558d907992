#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/util/command.hpp"

// What would mend a fault. A remedy says what is wanted; `plan` chooses the versions, wheels and tools.
namespace fa_doctor::remedy {

/// Add a package that is absent or lacks a part, in a build that suits torch.
struct Install {
    std::string package;
    bool without_isolation = false;    // if it is compiled, let its build see the installed torch
    std::optional<Series> torch_cuda;  // where a log tells it without telling torch's version
};

/// Replace an installed package with a build that suits torch and the GPUs.
struct Reinstall {
    std::string package;
    std::optional<Series> torch_cuda;
};

/// Move an installed package into a range of versions.
struct Pin {
    std::string package;
    Specifier range;
};

/// Install the very same version again, since its files are damaged or were built wrongly.
struct Restore {
    std::string package;
};

/// Take out a package that nothing needs, and that is in another's way.
struct Remove {
    std::string package;
    std::string path;  // for a leftover that no installer knows of
};

/// Try other releases of the packages in a traceback, with the real import as the judge.
struct Search {
    std::string log;      // where only a log shows the failure: its path, or "-"
    Strings paths;        // whose import statements show it
    std::string upgrade;  // the package that the message shows to be too old, if any
};

/// Compile a package against the installed torch.
struct Compile {
    std::string package;
};

/// Add ordinary packages that need no choice of build.
struct AddPackages {
    Strings requirements;
};

/// Move to a CUDA build of torch that the driver, the GPUs, Python and glibc can all run.
struct ChangeTorch {
    Specifier range;
    bool hardware_is_unknown = false;  // so a CUDA that runs nearly everywhere is taken
};

/// Get a CUDA toolkit that suits torch and the GPUs.
struct GetToolkit {
    std::optional<Series> torch_cuda;
};

/// Get a gcc whose major version lies in this range.
struct GetCompiler {
    int oldest = 0;
    int newest = 99;
};

/// Install a package of the operating system, which each family names in its own way.
struct GetSystemPackage {
    std::string apt;
    std::string rpm;
    std::string pacman;
};

struct SetVariable {
    Assignment assignment;
};

/// A command that is the person's to judge and run.
struct Manual {
    Command command;
    std::string upgrade;  // the package, where that is all that the command does
};

inline SetVariable set(std::string name, Word value) { return {{.name = std::move(name), .value = std::move(value)}}; }
inline SetVariable unset(std::string name) { return {{.name = std::move(name), .how = Assignment::How::unset}}; }
inline SetVariable prepend(std::string name, Word value) {
    return {{.name = std::move(name), .value = std::move(value), .how = Assignment::How::prepend}};
}
inline Manual run(Command::Tool tool, const Strings& words) { return {make_command(tool, words)}; }
inline Manual upgrade(const std::string& package) {
    return {make_command(Command::Tool::doctor, {"install", "--upgrade", package}), package};
}

}  // namespace fa_doctor::remedy

namespace fa_doctor {

using Remedy =
    std::variant<remedy::Install, remedy::Reinstall, remedy::Pin, remedy::Restore, remedy::Remove, remedy::Compile,
                 remedy::AddPackages, remedy::ChangeTorch, remedy::GetToolkit, remedy::GetCompiler,
                 remedy::GetSystemPackage, remedy::SetVariable, remedy::Manual, remedy::Search>;
using Remedies = std::vector<Remedy>;

}  // namespace fa_doctor
