#include "fa_doctor/util/dates.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>

#include "fa_doctor/util/error.hpp"

namespace fa_doctor {
namespace {

constexpr int64_t day_seconds = 86400;

std::optional<int64_t> timestamp_in(std::string_view written) {
    const auto field = [&](size_t at, size_t size) {
        return text::number<unsigned>(written.substr(std::min(at, written.size()), size));
    };
    const auto day = std::chrono::year(static_cast<int>(field(0, 4).value_or(0))) /
                     std::chrono::month(field(5, 2).value_or(0)) / std::chrono::day(field(8, 2).value_or(0));
    if (written.size() < 10 || written[4] != '-' || written[7] != '-' || !field(0, 4) || !day.ok()) return std::nullopt;
    const int64_t start = std::chrono::sys_days(day).time_since_epoch().count() * day_seconds;
    if (written.size() == 10) return start + day_seconds - 1;
    const size_t zone = written.find_first_of("Zz+-", 10);
    if (!field(11, 2) || !field(14, 2) || zone == written.npos) return std::nullopt;
    const int64_t offset = field(zone + 1, 2).value_or(0) * 60 + field(zone + 4, 2).value_or(0);
    const int64_t minutes = *field(11, 2) * 60 + *field(14, 2) + (written[zone] == '-' ? offset : -offset);
    return start + minutes * 60 + field(17, 2).value_or(0);
}

std::optional<int64_t> span_in(std::string_view written) {
    const auto lower = text::lower(written);
    auto rest = text::trim(lower, "p ");
    std::optional<int64_t> seconds;
    while (!(rest = text::trim(rest, "t, ")).empty() && rest != "ago") {
        const auto count = text::number<uint16_t>(text::take_while(rest, text::is_digit));
        rest = text::trim(rest);
        const auto unit = text::take_while(rest, text::is_alpha);
        const size_t kind = std::string_view("smhdw").find(unit.substr(0, 1));
        if (!count || unit.empty() || kind == unit.npos || unit.starts_with("mo")) return std::nullopt;
        seconds =
            seconds.value_or(0) + *count * std::array<int64_t, 5>{1, 60, 3600, day_seconds, 7 * day_seconds}.at(kind);
    }
    return seconds;
}

}  // namespace

std::string latest_upload(std::string_view written, int64_t now) {
    auto time = timestamp_in(written);
    if (const auto span = time ? std::nullopt : span_in(written)) time = now - *span;
    if (!time)
        throw usage_error(fmt::format(
            "exclude-newer takes a date such as 2024-03-27, a timestamp or a span such as '7 days', not '{}'",
            written));
    const std::chrono::sys_seconds point{std::chrono::seconds(*time)};
    const auto midnight = std::chrono::floor<std::chrono::days>(point);
    const std::chrono::year_month_day day(midnight);
    const std::chrono::hh_mm_ss clock(point - midnight);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(day.year()),
                       static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()), clock.hours().count(),
                       clock.minutes().count(), clock.seconds().count());
}

}  // namespace fa_doctor
