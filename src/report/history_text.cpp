#include <fmt/core.h>

#include "fa_doctor/report/page.hpp"
#include "fa_doctor/sys/system.hpp"

namespace fa_doctor::report {

void write_history(Page& page, const std::vector<HistoryEntry>& entries) {
    constexpr size_t most_changes = 6;
    if (entries.empty())
        return page.prose("Nothing is recorded of this environment. `install`, `fix` and `check --run` record it.");
    const auto width = std::to_string(entries.size()).size();
    for (size_t number = 1; const auto& entry : entries) {
        const auto* imports = !entry.imports_passed   ? ""
                              : *entry.imports_passed ? "  (imports passed)"
                                                      : "  (an import failed)";
        page.verbatim(fmt::format("{:>{}}  {}  {}{}", number++, width, sys::format_time(entry.time),
                                  entry.command.empty() ? "changed by another tool" : entry.command, imports));
        const auto& changes = entry.changes;
        const auto shown = page.style().verbose || changes.size() <= most_changes + 1 ? changes.size() : most_changes;
        for (size_t at = 0; at < shown; ++at) page.verbatim(changes[at].str(), width + 4);
        if (shown < changes.size())
            page.verbatim(fmt::format("and {} more; -v lists them", changes.size() - shown), width + 4);
    }
}

}  // namespace fa_doctor::report
