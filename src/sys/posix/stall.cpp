#include "fa_doctor/sys/stall.hpp"

#include <unistd.h>

#include "fa_doctor/sys/files.hpp"

namespace fa_doctor::sys {

StallWatch::Activity StallWatch::measure() const {
    const auto amount = [](std::string_view digits) {
        return static_cast<double>(text::number<uint64_t>(digits).value_or(0));
    };
    Activity total;
    for (const auto& name : list_folder("/proc")) {
        if (!text::is_digit(name.front())) continue;
        const auto process = fs::path("/proc") / name;
        // After the program's name come the state, the parent and the group; the 12th to 15th are CPU times.
        const auto status = read_file(process / "stat").value_or("");
        const auto fields = text::words(std::string_view(status).substr(status.rfind(')') + 1));
        if (fields.size() < 15 || text::number(fields[2]) != group_) continue;
        for (size_t each = 11; each < 15; ++each)
            total.cpu_seconds += amount(fields[each]) / static_cast<double>(sysconf(_SC_CLK_TCK));
        total.bytes_written +=
            amount(text::before(text::after(read_file(process / "io").value_or(""), "wchar: "), "\n"));
    }
    return total;
}

}  // namespace fa_doctor::sys
