#include <fmt/core.h>

#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

std::optional<std::string> interpreter_in(const fs::path& folder) {
    for (const char* name : {"bin/python", "bin/python3", "python", "python3"}) {
        if (!folder.empty() && sys::is_executable(folder / name)) return sys::absolute_path(folder / name);
    }
    return std::nullopt;
}

std::string stated_interpreter(const std::string& stated) {
    const auto found = sys::is_folder(stated) ? interpreter_in(stated) : std::nullopt;
    if (found) return *found;
    if (const auto program = sys::which(stated)) return *program;
    if (sys::is_folder(stated)) throw input_error(fmt::format("--python {}: this folder has no bin/python", stated));
    if (sys::exists(stated)) throw input_error(fmt::format("--python {}: this file is not executable", stated));
    throw input_error(fmt::format("--python {}: no such interpreter", stated));
}

bool is_conda_base(const fs::path& prefix) {
    return sys::variable_text("CONDA_DEFAULT_ENV") == "base" || sys::is_folder(prefix / "condabin");
}

fs::path environment_holding_this_program() {
    const auto prefix = fs::path(sys::own_executable()).parent_path().parent_path();
    const bool is_tool = sys::exists(prefix / "uv-receipt.toml") || sys::exists(prefix / "pipx_metadata.json");
    return sys::exists(prefix / "pyvenv.cfg") && !is_tool ? prefix : fs::path();
}

}  // namespace

std::optional<InterpreterChoice> choose_interpreter(const std::string& stated) {
    if (!stated.empty()) return InterpreterChoice{stated_interpreter(stated), "--python"};
    if (const auto venv = sys::variable_text("VIRTUAL_ENV"); !venv.empty()) {
        // A broken environment is reported as such; falling through could install into another one.
        return InterpreterChoice{interpreter_in(venv).value_or(fs::path(venv) / "bin/python"), "VIRTUAL_ENV"};
    }
    const auto conda = sys::variable_text("CONDA_PREFIX");
    if (const auto path = interpreter_in(conda); path && !is_conda_base(conda)) {
        return InterpreterChoice{*path, "CONDA_PREFIX"};
    }
    if (const auto path = interpreter_in(environment_holding_this_program())) {
        return InterpreterChoice{*path, "it holds fa-doctor"};
    }
    for (fs::path folder = sys::absolute_path(".");; folder = folder.parent_path()) {
        if (const auto path = interpreter_in(folder / ".venv")) return InterpreterChoice{*path, "the nearest .venv"};
        if (!folder.has_relative_path()) break;
    }
    for (const char* name : {"python3", "python"}) {
        if (const auto path = sys::which(name)) return InterpreterChoice{*path, fmt::format("{} on PATH", name)};
    }
    return std::nullopt;
}

}  // namespace fa_doctor::probe
