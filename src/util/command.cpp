#include "fa_doctor/util/command.hpp"

namespace fa_doctor {

Word Word::under_variable(std::string variable, std::string text) {
    Word word(std::move(text));
    word.variable = std::move(variable);
    return word;
}

Word Word::printed_by(Strings program, std::string text) {
    Word word(std::move(text));
    word.output_of = std::move(program);
    return word;
}

Command make_command(Command::Tool tool, const Strings& words) {
    return {.tool = tool, .words = {words.begin(), words.end()}};
}

std::string variable_for(const std::string& option) {
    auto variable = "FA_DOCTOR_" + std::string(text::after(option, "--"));
    for (char& c : variable) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    return variable;
}

}  // namespace fa_doctor
