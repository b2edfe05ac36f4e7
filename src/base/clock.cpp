#include "base/clock.hpp"

#include <cerrno>
#include <ctime>

#include "base/units.hpp"

namespace wg {
namespace {

int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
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

}  // namespace wg
