#pragma once

#include <list>
#include <optional>
#include <string>

#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/environment.hpp"
#include "fa_doctor/probe/interpreter.hpp"
#include "fa_doctor/sys/process.hpp"

namespace fa_doctor::probe {

/// Reads the output of `c++ --version`.
std::optional<Compiler> read_compiler_banner(const std::string& path, std::string_view banner);

/// $CXX, which may be several words, as in "ccache g++"; or c++.
Strings compiler_command();

/// Starts asking nvcc and the compiler at once; `finish` collects.
class ToolchainProbe {
public:
    ToolchainProbe();
    void finish(Environment& environment, const std::optional<Interpreter>& interpreter, const Catalog& catalog);

private:
    struct Question {
        Question(std::string program, Strings arguments);

        std::string path;
        sys::Child child;
    };

    void ask_nvcc(const std::string& path);

    Toolchain toolchain_;
    std::list<Question> toolkits_;
    Strings seen_;
    std::optional<Question> compiler_;
};

}  // namespace fa_doctor::probe
