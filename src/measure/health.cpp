#include "measure/health.hpp"

#include <algorithm>
#include <vector>

#include "base/statistics.hpp"

namespace wg::measure {

double throttled_share(std::span<const Health> readings, Throttle Health::* reason) {
  if (readings.size() < 2) return 0;
  const Throttle& first = readings.front().*reason;
  const Throttle& last = readings.back().*reason;
  const auto window_ns = static_cast<double>(readings.back().at_ns - readings.front().at_ns);
  const double counted = first.total_ns && last.total_ns ? (*last.total_ns - *first.total_ns) / window_ns : 0;
  // The first reading describes what came before the window.
  const auto later = readings.subspan(1);
  const auto polled = std::ranges::count_if(later, [&](const Health& health) { return (health.*reason).active; });
  return std::clamp(std::max(counted, static_cast<double>(polled) / later.size()), 0.0, 1.0);
}

std::optional<double> mean_power_w(std::span<const Health> readings) {
  std::vector<double> seconds;
  std::vector<double> joules;
  std::vector<double> watts;
  for (const Health& health : readings) {
    if (health.power_w) watts.push_back(*health.power_w);
    if (!health.energy_j) continue;
    seconds.push_back(static_cast<double>(health.at_ns - readings.front().at_ns) * 1e-9);
    joules.push_back(*health.energy_j);
  }
  // The energy counter moves in steps of up to 0.1 s, so its slope is fitted rather than read from the two ends.
  const double mean_s = mean(seconds);
  const double mean_j = mean(joules);
  double covariance = 0;
  double variance = 0;
  for (size_t i = 0; i < seconds.size(); ++i) {
    covariance += (seconds[i] - mean_s) * (joules[i] - mean_j);
    variance += (seconds[i] - mean_s) * (seconds[i] - mean_s);
  }
  constexpr size_t kFewestForFit = 8;
  if (seconds.size() >= kFewestForFit && covariance > 0) return covariance / variance;
  return watts.empty() ? std::nullopt : std::optional(mean(watts));
}

}  // namespace wg::measure
