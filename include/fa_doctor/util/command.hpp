#pragma once

#include <string>
#include <vector>

#include "fa_doctor/util/text.hpp"

// A command for a person to run, as data. Only `report` turns it into the text of some shell.
namespace fa_doctor {

/// One argument or value: a variable's value or a program's output, if either is given, and then the text.
struct Word {
    Word() = default;
    Word(std::string literal) : text(std::move(literal)) {}
    Word(const char* literal) : text(literal) {}

    static Word under_variable(std::string variable, std::string text = "");
    static Word printed_by(Strings program, std::string text = "");

    std::string variable;
    Strings output_of;
    std::string text;

    bool operator==(const Word&) const = default;
};

struct Assignment {
    enum class How { set, unset, prepend, append };  // the last two are for a list of folders, such as PATH

    std::string name;
    Word value;
    How how = How::set;

    bool operator==(const Assignment&) const = default;
};

struct Command {
    enum class Tool {
        program,        // the first word names it
        doctor,         // fa-doctor, with the options that name this environment and its sources
        doctor_alone,   // fa-doctor, with nothing added
        python,         // the environment's interpreter
        installer_add,  // its pip, or uv where it has none
        installer_remove,
        conda_add,   // from conda-forge, into the environment if it is conda's
        system_add,  // apt-get, dnf and the like
        shell,       // only sets `variables`, for the rest of the shell's life
    };

    Tool tool = Tool::program;
    std::vector<Word> words;
    std::vector<Assignment> variables;
    Strings leaves_out;  // options of this run of fa-doctor that are not to be repeated

    bool operator==(const Command&) const = default;
};

Command make_command(Command::Tool tool, const Strings& words);

/// FA_DOCTOR_SOME_OPTION for --some-option.
std::string variable_for(const std::string& option);

}  // namespace fa_doctor
