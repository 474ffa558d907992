#include <fmt/core.h>

#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/process.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::probe {
namespace {

std::optional<std::string> interpreter_in(const fs::path& folder) {
    for (const auto& place : {folder / sys::scripts_folder, folder}) {
        for (const std::string name : {"python", "python3"}) {
            const auto path = place / (name + sys::program_suffix);
            if (!folder.empty() && sys::is_executable(path)) return sys::absolute_path(path);
        }
    }
    return std::nullopt;
}

/// Windows' launchers only start an interpreter: `py`, an app's alias, and a batch file, which cannot pass on a script.
std::optional<std::string> interpreter_on_path(const std::string& name) {
    auto program = sys::which(name);
    const auto path = text::lower(program.value_or(""));
    if (!sys::on_windows || !program ||
        (path.ends_with(".exe") && !path.ends_with("/py.exe") && !text::contains(path, "/windowsapps/")))
        return program;
    const auto answer = sys::run(
        {.arguments = {*program, "-c", "import sys; print(sys.executable)"}, .time_limit = sys::probe_time_limit()});
    return answer.ok() ? sys::which(std::string(text::last_line(answer.out))) : std::nullopt;
}

std::string stated_interpreter(const std::string& stated) {
    const auto found = sys::is_folder(stated) ? interpreter_in(stated) : std::nullopt;
    if (found) return *found;
    if (const auto program = interpreter_on_path(stated)) return *program;
    if (sys::is_folder(stated))
        throw input_error(fmt::format("--python {}: this folder has no {}/python", stated, sys::scripts_folder));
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
        return InterpreterChoice{interpreter_in(venv).value_or(fs::path(venv) / sys::scripts_folder / "python"),
                                 "VIRTUAL_ENV"};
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
        for (const char* name : {"python_embeded", "python_standalone"}) {  // of ComfyUI's portable builds
            if (const auto path = sys::on_windows ? interpreter_in(folder / name) : std::nullopt)
                return InterpreterChoice{*path, fmt::format("the nearest {}", name)};
        }
        if (!folder.has_relative_path()) break;
    }
    for (const auto& name : sys::on_windows ? Strings{"python", "py"} : Strings{"python3", "python"}) {
        if (const auto path = interpreter_on_path(name))
            return InterpreterChoice{*path, fmt::format("{} on PATH", name)};
    }
    return std::nullopt;
}

}  // namespace fa_doctor::probe
