#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Dates are kept as ISO 8601 text in UTC, which sorts as they do.
namespace fa_doctor {

/// "2024-03-27T23:59:59Z" for what `--exclude-newer` takes: a day, a timestamp, or a span before `now` such as "7 days"
/// or "P7D". Throws a usage error for anything else.
std::string latest_upload(std::string_view written, int64_t now);

}  // namespace fa_doctor
