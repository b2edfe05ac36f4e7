#include "timing/wall_time.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/statistics.hpp"

namespace wg::timing {

int64_t execute_once(const Work& work, const std::function<void()>& wait_for_devices) {
  if (work.prepare) work.prepare();
  if (wait_for_devices) wait_for_devices();
  const int64_t start_ns = now_ns();
  work.launch();
  if (work.finish) work.finish();
  if (wait_for_devices) wait_for_devices();
  return now_ns() - start_ns;
}

measure::LoopBatch execute_in_loop(const Work& work, int64_t calls, const std::function<void()>& wait_for_devices) {
  const int64_t start_ns = now_ns();
  if (work.repeat_launch) {
    work.repeat_launch(calls);
  } else {
    for (int64_t i = 0; i < calls; ++i) work.launch();
  }
  const int64_t launched_ns = now_ns();
  if (work.finish) work.finish();
  wait_for_devices();
  return {calls, static_cast<double>(launched_ns - start_ns), static_cast<double>(now_ns() - start_ns)};
}

WallTime wall_time(const Work& work, const std::function<void()>& wait_for_devices, const WallBudget& budget) {
  // Beside a longer execution a stall matters little, and a second is dear.
  constexpr double kLongestStallNs = 200 * kMillisecond;
  std::vector<double> times;
  const int64_t start_ns = now_ns();
  const auto has_time = [&] {
    const double unstalled_ns = std::ranges::min(times) * static_cast<double>(times.size());
    return now_ns() - start_ns < budget.time_ns || (times.size() == 1 && times[0] < kLongestStallNs) ||
           (times.size() < 3 && unstalled_ns < static_cast<double>(budget.longest_ns));
  };
  do {
    times.push_back(static_cast<double>(execute_once(work, wait_for_devices)));
  } while (std::ssize(times) < budget.most_executions && has_time());
  // A stall only adds, and the median of two would keep half of it.
  return {times.size() < 3 ? std::ranges::min(times) : median(times), std::ssize(times)};
}

}  // namespace wg::timing
