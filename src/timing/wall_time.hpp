#pragma once

#include <functional>

#include "base/units.hpp"
#include "measure/loop.hpp"
#include "timing/work.hpp"

// Recording slows every launch on the host, so wall time is taken apart from it; briefly, as nothing paces it.
namespace wg::timing {

// From the launch until the work has finished and `wait_for_devices`, which may be empty, has returned.
int64_t execute_once(const Work& work, const std::function<void()>& wait_for_devices);

// The same for this many executions back to back, with nothing prepared.
measure::LoopBatch execute_in_loop(const Work& work, int64_t calls, const std::function<void()>& wait_for_devices);

struct WallBudget {
  int64_t most_executions = 0;
  int64_t time_ns = 0;
  // Three executions may take this long without their stalls, since the median of fewer can be one.
  int64_t longest_ns = 40 * kMillisecond;
};

struct WallTime {
  double median_ns = 0;
  int64_t executions = 0;
};

WallTime wall_time(const Work& work, const std::function<void()>& wait_for_devices, const WallBudget& budget);

}  // namespace wg::timing
