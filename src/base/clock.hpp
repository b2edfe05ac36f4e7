#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wg {

// Monotonic.
int64_t now_ns();
// Since 1970; can jump.
int64_t epoch_ns();
void sleep_ns(int64_t duration);
// "2026-01-02T03:04:05Z".
std::string format_utc(int64_t epoch_time_ns);
// Seconds since 1970 for an ISO 8601 date, with or without a time and an offset. Throws Error.
int64_t parse_utc_s(std::string_view text);

}  // namespace wg
