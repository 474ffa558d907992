#pragma once

#include <map>
#include <optional>
#include <string>

#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/sys/process.hpp"

namespace fa_doctor::probe {

struct InterpreterChoice {
    std::string path;
    std::string because;
};

/// `stated` is --python, or empty. Throws an input error where that names no interpreter.
std::optional<InterpreterChoice> choose_interpreter(const std::string& stated);

/// An interpreter's own view of itself.
struct Interpreter {
    Python python;
    std::optional<Series> glibc;
    std::string binary;
    std::string base_prefix;
    std::string stdlib;
    std::string user_site;
    std::string library_path;
    std::string preload;
    std::string python_path;
    std::string working_folder;  // empty where Python does not search it, as under PYTHONSAFEPATH
    Strings path;
    Strings site_folders;
    Strings extension_suffixes;
    std::map<std::string, std::string> modules;  // the file that each would be imported from
    bool has_headers = true;

    /// The folder of a package, or empty.
    std::string package_folder(const std::string& module) const;
};

/// Runs one of data/python's scripts, with nothing written to the environment.
sys::Invocation python_script(const std::string& executable, const std::string& script, const Strings& arguments);

/// What such a script answered, without anything that start-up code printed before it.
std::vector<std::string_view> answer_fields(std::string_view output);

sys::Invocation describe_command(const InterpreterChoice& choice, const Strings& modules);

/// Nothing where the output is not the script's whole answer.
std::optional<Interpreter> read_description(std::string_view output, const InterpreterChoice& choice);

}  // namespace fa_doctor::probe
