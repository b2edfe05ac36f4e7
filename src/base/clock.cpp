#include "base/clock.hpp"

#include <cerrno>
#include <ctime>

#include "base/cursor.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/units.hpp"

namespace wg {
namespace {

int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// "Z", "+01:00", "-0800" or nothing, as seconds ahead of UTC.
std::optional<int64_t> parse_zone(std::string_view text) {
  if (text.empty() || text == "Z" || text == "UTC") return 0;
  const std::string digits = replace_all(text.substr(1), ":", "");
  const std::optional<int64_t> clock = parse_integer(digits.size() == 2 ? digits + "00" : digits);
  if (!clock || digits.size() > 4 || (text[0] != '+' && text[0] != '-')) return std::nullopt;
  return (text[0] == '-' ? -60 : 60) * (*clock / 100 * 60 + *clock % 100);
}

}  // namespace

int64_t now_ns() { return read_clock(CLOCK_MONOTONIC); }
int64_t epoch_ns() { return read_clock(CLOCK_REALTIME); }

void sleep_ns(int64_t duration) {
  if (duration <= 0) return;
  timespec left{duration / kSecond, duration % kSecond};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

std::string format_utc(int64_t epoch_time_ns) {
  const time_t seconds = epoch_time_ns / kSecond;
  tm parts{};
  gmtime_r(&seconds, &parts);
  char text[32];
  return {text, strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

int64_t parse_utc_s(std::string_view text) {
  const std::string whole(trim(text));
  for (const char* pattern :
       {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    tm parts{};
    const char* end = strptime(whole.c_str(), pattern, &parts);
    if (end == nullptr) continue;
    Cursor cursor{end};
    if (cursor.take('.')) cursor.take_digits();
    const std::optional<int64_t> zone = parse_zone(trim(cursor.rest));
    const int64_t seconds = timegm(&parts);
    if (zone && seconds >= 0 && seconds < INT64_MAX / kSecond / 2) return seconds - *zone;
  }
  throw Error(wg::format("'{}' is not a date", printable(text)), "Write it like 2026-01-02T03:04:05Z.");
}

}  // namespace wg
