#pragma once

#include "analysis/fits.hpp"
#include "analysis/launch_series.hpp"
#include "model/trace_stats.hpp"

namespace wg::analysis {

// NVML renews its reading every 100 ms, and a power cap moves the clock faster. So on a GPU that was held down, the
// slow swings of a time go to the clock if the readings show a part of them, or if they have the shape of a cap's dips.
// `residuals` is what the shares of `spread` left.
void add_unread_clock_swings(const LaunchSeries& series, const Residuals& residuals, Spread& spread);

}  // namespace wg::analysis
