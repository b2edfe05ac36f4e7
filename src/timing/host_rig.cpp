#include "timing/host_rig.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "timing/wall_time.hpp"

namespace wg::timing {

int64_t HostRig::now_ns() { return wg::now_ns(); }
void HostRig::rest(int64_t duration_ns) { sleep_ns(duration_ns); }

measure::Sample HostRig::take(size_t candidate, int64_t /*executions*/, bool /*gated*/) {
  const Work& work = candidates_[candidate];
  if (work.prepare) work.prepare();
  std::vector<int64_t> ends_ns;
  const int64_t start_ns = now_ns();
  work.launch();
  if (work.finish_each) {
    ends_ns = work.finish_each();
  } else if (work.finish) {
    work.finish();
  }
  const auto time = static_cast<double>((ends_ns.empty() ? now_ns() : std::ranges::max(ends_ns)) - start_ns);
  starts_ns_.push_back(start_ns);
  measure::Sample sample{.ns = time, .span_ns = time, .load_ns = time, .wall_ns = time};
  for (const int64_t end_ns : ends_ns)
    sample.devices.push_back({static_cast<int>(sample.devices.size()), static_cast<double>(end_ns - start_ns)});
  return sample;
}

int64_t LoopRig::now_ns() { return wg::now_ns(); }
void LoopRig::rest(int64_t duration_ns) { sleep_ns(duration_ns); }

measure::Sample LoopRig::take(size_t candidate, int64_t executions, bool /*gated*/) {
  const Work& work = candidates_[candidate];
  if (work.prepare) work.prepare();
  const double ns = execute_in_loop(work, executions, wait_for_devices_).total_ns / static_cast<double>(executions);
  return {.ns = ns, .span_ns = ns, .load_ns = ns, .wall_ns = ns, .executions = executions};
}

}  // namespace wg::timing
