#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace wg::measure {

struct Throttle {
  bool active = false;
  // A running total, which catches what happens between two readings.
  std::optional<double> total_ns;
};

// One reading of a card's sensors.
struct Health {
  int64_t at_ns = 0;
  Throttle power;
  Throttle thermal;
  std::optional<double> power_w;
  std::optional<double> energy_j;
};

// The share of the time between the first reading and the last in which the clock was held down for this reason.
double throttled_share(std::span<const Health> readings, Throttle Health::* reason);

std::optional<double> mean_power_w(std::span<const Health> readings);

}  // namespace wg::measure
