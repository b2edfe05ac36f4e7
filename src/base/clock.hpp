#pragma once

#include <cstdint>
#include <string>

namespace wg {

// Monotonic.
int64_t now_ns();
// Since 1970; can jump.
int64_t epoch_ns();
void sleep_ns(int64_t duration);
// "2026-01-02T03:04:05Z".
std::string format_utc(int64_t epoch_time_ns);

}  // namespace wg
