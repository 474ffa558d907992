#pragma once

#include <cstddef>
#include <string>

#include "fa_doctor/commands/result.hpp"
#include "fa_doctor/report/shell.hpp"

// Both forms mask credentials and replace invalid UTF-8; the text form also spells out control characters.
namespace fa_doctor::report {

struct Style {
    bool color = false;
    size_t width = 0;  // prose is wrapped to this; 0 leaves it whole
    bool quiet = false;
    bool verbose = false;
};

struct Text {
    std::string out;
    std::string err;
};

Text as_text(const commands::Result& result, const Launch& launch, const Style& style);
std::string as_json(const commands::Result& result, const Launch& launch);

/// Its steps, without the rest of a report.
std::string plan_as_text(const Plan& plan, const std::string& more, const Launch& launch, const Style& style);

}  // namespace fa_doctor::report
