// Answers one question per input line, so that tests can hold our rules against the `packaging` library.
#include <iostream>

#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/pep/requirement.hpp"
#include "fa_doctor/pep/tags.hpp"
#include "fa_doctor/util/text.hpp"

using namespace fa_doctor;

namespace {

std::string answer(const std::vector<std::string_view>& question) {
    const auto truth = [](bool value) { return value ? "True" : "False"; };
    const auto kind = question.at(0);
    if (kind == "valid") return truth(Version::parse(question.at(1)).has_value());
    if (kind == "less") return truth(Version(question.at(1)) < Version(question.at(2)));
    if (kind == "equal") return truth(Version(question.at(1)) == Version(question.at(2)));
    if (kind == "contains") {
        const auto specifier = Specifier::parse(question.at(1));
        return specifier ? truth(specifier->contains(Version(question.at(2)))) : "invalid";
    }
    if (kind == "marker") {
        return truth(marker_holds(question.at(1), {{"python_version", "3.10"}, {"sys_platform", "linux"}}));
    }
    const auto name = WheelName::parse(question.at(1));
    if (!name) return "invalid";
    const tags::PythonAbi python{Series::parse(text::trim(question.at(2), "t")).value(), question.at(2).ends_with('t')};
    return truth(tags::python_fits(name->python_tag, name->abi_tag, python) &&
                 tags::platform_fits(name->platform_tag, question.at(3), std::nullopt) &&
                 tags::glibc_floor(name->platform_tag) <= Series::parse(question.at(4)));
}

}  // namespace

int main() try {
    for (std::string line; std::getline(std::cin, line);) std::cout << answer(text::split(line, '\t')) << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
