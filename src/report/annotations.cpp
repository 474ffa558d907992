#include "fa_doctor/report/annotations.hpp"

#include <fmt/core.h>

#include "fa_doctor/report/wording.hpp"
#include "fa_doctor/util/encoding.hpp"
#include "fa_doctor/util/url.hpp"

namespace fa_doctor::report {
namespace {

/// It is one line whatever the text holds, so no name from the environment can start a command of its own.
std::string annotation(Severity severity, std::string_view code, Strings lines) {
    for (auto& line : lines) line = text::replace_all(printable(url::mask_secrets(line)), "%", "%25");
    return fmt::format("::{} title=fa-doctor {}::{}\n", severity == Severity::note ? "notice" : to_string(severity),
                       code, text::join(lines, "%0A"));
}

}  // namespace

std::string as_annotations(const commands::Result& result, const Launch& launch) {
    std::string annotations;
    for (const auto& [finding, fix] : result.advice.findings) {
        const auto worded = word_fix(fix, machine_of(result, finding.node), launch);
        Strings lines{finding.summary};
        append(lines, finding.evidence);
        if (!worded.summary.empty()) lines.push_back("fix: " + worded.summary);
        for (const auto& command : worded.commands) lines.push_back("  " + command);
        annotations += annotation(finding.severity, to_string(finding.code), lines);
    }
    if (result.error) annotations += annotation(Severity::error, result.error->code, {error_message(result, launch)});
    return annotations;
}

}  // namespace fa_doctor::report
