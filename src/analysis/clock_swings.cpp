#include "analysis/clock_swings.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/device_stats.hpp"

namespace wg::analysis {
namespace {

// The number of each launch's stretch of time. A stretch is shorter than a swing, and long enough to average out noise.
std::vector<uint16_t> stretches_of(const LaunchSeries& series) {
  constexpr int64_t kStretchNs = 25 * kMillisecond;
  constexpr size_t kFewestInStretch = 4;
  std::vector<uint16_t> stretches(series.size());
  for (size_t i = 1, first = 0; i < stretches.size(); ++i) {
    const bool is_full =
        i - first >= kFewestInStretch && series.activity(i).start_ns - series.activity(first).start_ns >= kStretchNs;
    if (is_full) first = i;
    stretches[i] = stretches[i - 1] + (is_full && stretches[i - 1] < UINT16_MAX ? 1 : 0);
  }
  return stretches;
}

// A cap only ever slows, and lets go again: the time leaves its usual level upwards, far beyond how it wanders there,
// for longer than one stretch, and comes back.
bool has_slow_spell(const LaunchSeries& series, const std::vector<uint16_t>& stretches) {
  constexpr double kDeviationsAbove = 8;
  std::vector<double> levels;
  std::vector<double> times;
  for (size_t i = 0; i < series.size(); ++i) {
    times.push_back(static_cast<double>(series.activity(i).duration_ns));
    if (i + 1 == series.size() || stretches[i + 1] != stretches[i]) levels.push_back(median(std::exchange(times, {})));
  }
  const double usual = median(levels);
  const auto peak = std::ranges::max_element(levels);
  const auto is_low = [&](double level) { return level < (usual + *peak) / 2; };
  return *peak - usual > kDeviationsAbove * robust_deviation(levels) && std::any_of(levels.begin(), peak, is_low) &&
         std::any_of(peak, levels.end(), is_low) && !(is_low(peak[-1]) && is_low(peak[1]));
}

bool is_in_time(const VarianceShare& share) {
  return share.cause == SpreadCause::kStep || share.cause == SpreadCause::kDrift;
}

// A second or two hold too few readings to rule out chance. But the driver says that it held the clock down, so it is
// enough that they fit most of the time, nearly as well as a step or a drift, and moved about as far as it did.
bool follows_readings(const LaunchSeries& series, const Spread& spread) {
  constexpr double kLeastShare = 0.5;
  constexpr double kSteepest = 1.5;
  // A handful of readings fits anything.
  constexpr int64_t kShortestNs = 1000 * kMillisecond;
  if (series.activity(series.size() - 1).start_ns - series.activity(0).start_ns < kShortestNs) return false;
  double in_time = 0;
  for (const VarianceShare& share : spread.shares) in_time += is_in_time(share) ? share.share : 0;
  const double least_share = std::max(kLeastShare, kNearlyAsMuch * in_time);
  Residuals times;
  double total_ns = 0;
  for (size_t i = 0; i < series.size(); ++i)
    total_ns += times.values.emplace_back(static_cast<float>(series.activity(i).duration_ns));
  times.centre();
  return std::ranges::any_of(std::array{0, 50, 100}, [&](int64_t lag_ms) {
    std::vector<float> periods = series.clocks_mhz(lag_ms * kMillisecond);
    for (float& value : periods) value = 1 / value;
    const std::optional<LineFit> fit = periods.empty() ? std::nullopt : fit_rise(times, periods, -HUGE_VAL);
    return fit && fit->explained >= least_share * times.sum_of_squares() &&
           fit->slope * fit->centre <= kSteepest * total_ns / series.size();
  });
}

bool clock_moved(const LaunchSeries& series) {
  const std::vector<float> clocks = series.clocks_mhz(0);
  return std::ranges::adjacent_find(clocks, std::not_equal_to()) != clocks.end();
}

}  // namespace

void add_unread_clock_swings(const LaunchSeries& series, const Residuals& residuals, Spread& spread) {
  const std::vector<std::string> reasons = trace::throttle_reason_names(series.throttle_reasons());
  if (reasons.empty() || !clock_moved(series)) return;
  const std::vector<uint16_t> stretches = stretches_of(series);
  const bool has_spell = has_slow_spell(series, stretches);
  const bool has_swings = has_spell || follows_readings(series, spread);
  // A swing is also steps in time, which says less.
  const auto is_the_clocks = [&](const VarianceShare& share) {
    return share.cause == SpreadCause::kClock || (has_swings && is_in_time(share));
  };
  if (!has_swings && std::ranges::none_of(spread.shares, is_the_clocks)) return;
  if (!spread.shares.empty() && spread.shares[0].share >= 0.5 &&
      (spread.shares[0].cause == SpreadCause::kClock || !is_the_clocks(spread.shares[0]))) {
    return;
  }

  const std::optional<ClassFit> fit = fit_classes(residuals, stretches, size_t{stretches.back()} + 1, -HUGE_VAL);
  const double slow_part = fit && fit->explained > 0 ? fit->explained / residuals.sum_of_squares() : 0;
  if (!has_spell && slow_part <= 0.5) return;
  VarianceShare clock{
      SpreadCause::kClock, slow_part * spread.unexplained_share,
      wg::format("Its time swings while the GPU is held down ({}), so it probably follows the SM clock, "
                 "of which NVML's readings show only a part.",
                 join(reasons, ", "))};
  spread.unexplained_share -= clock.share;
  for (const VarianceShare& share : spread.shares) clock.share += is_the_clocks(share) ? share.share : 0;
  std::erase_if(spread.shares, is_the_clocks);
  spread.shares.push_back(std::move(clock));
  std::ranges::stable_sort(spread.shares, std::greater(), &VarianceShare::share);
}

}  // namespace wg::analysis
