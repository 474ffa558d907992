#include "fa_doctor/diagnose/weighing.hpp"

namespace fa_doctor::diagnose {

Findings apply_strictness(const Strictness& strictness, Findings findings) {
    std::erase_if(findings, [&](const Finding& finding) { return has(strictness.ignored, finding.code); });
    for (auto& finding : findings) {
        if (has(strictness.failing, finding.code) ||
            (strictness.warnings_fail && finding.severity == Severity::warning)) {
            finding.severity = Severity::error;
        }
    }
    return findings;
}

Findings in_order(Findings findings) {
    std::ranges::stable_sort(findings, [](const Finding& left, const Finding& right) {
        return left.severity != right.severity ? left.severity > right.severity : left.code < right.code;
    });
    Findings distinct;
    for (auto& finding : findings) {
        const auto is_same = [&](const Finding& other) {
            return other.code == finding.code && other.summary == finding.summary && other.evidence == finding.evidence;
        };
        if (std::ranges::none_of(distinct, is_same)) distinct.push_back(std::move(finding));
    }
    return distinct;
}

Findings bearing_on(Findings faults, const Failure& failure) {
    std::erase_if(faults, [&](const Finding& each) {
        const bool is_involved = !each.package.empty() && failure.involves(each.package) &&
                                 (failure.is_in_import || !failure.culprit.empty());
        return each.severity != Severity::error || (!is_involved && each.code != Code::package_overwritten);
    });
    return faults;
}

}  // namespace fa_doctor::diagnose
