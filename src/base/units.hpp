#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wg {

constexpr int64_t kMicrosecond = 1'000;
constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1'000'000'000;

// "90s", "2m", "1.5 h", "1m30s", "250ms"; a bare number is seconds. Throws Error.
int64_t parse_duration_ns(std::string_view text);
// "8G" and "8GiB" are binary, as for Slurm and Docker; "1.5 GB" is decimal; a bare number is bytes. Throws Error.
int64_t parse_size_bytes(std::string_view text);
// "0.5%" or "0.5", both meaning half a percent, as the fraction 0.005. Throws Error.
double parse_percentage(std::string_view text);

// `value` with this many significant digits, never in exponent form.
std::string format_significant(double value, int digits);
// "2.592 us", "8.110 ms", "20.90 s".
std::string format_duration(double ns, int digits = 4);
// "192 KiB", "4.37 GiB".
std::string format_bytes(double bytes);
// "777.1 G" + unit, in powers of 1000.
std::string format_si(double value, std::string_view unit);
// "1,234,567".
std::string format_count(int64_t count);
// The fraction 0.0123 as "1.2%": two significant digits, or more for a share that is nearly whole.
std::string format_percent(double fraction);

}  // namespace wg
