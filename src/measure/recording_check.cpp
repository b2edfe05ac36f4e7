#include "measure/recording_check.hpp"

#include <algorithm>

#include "base/statistics.hpp"
#include "base/units.hpp"

namespace wg::measure {
namespace {

bool could_be_slowed(const Series& series) {
  // Below this the events' own time would hide it.
  constexpr double kShortestNs = 20 * kMicrosecond;
  // A block costs about 0.1 us of one SM, which is then under 1% even on a small card.
  constexpr double kHarmlessNsPerBlock = 500;
  const Sample& sample = series.timed.back();
  double blocks = 0;
  for (const KernelUse& use : sample.kernels) {
    if (use.shape) blocks += 1.0 * use.launches * use.shape->grid[0] * use.shape->grid[1] * use.shape->grid[2];
  }
  // Ungated, events would hold the host's delays.
  return series.gated && sample.ns >= kShortestNs && sample.ns < kHarmlessNsPerBlock * blocks;
}

// A change of clock between the two would move only one of time and cycles.
bool is_clearly_faster(const Series& one, const Series& other) {
  constexpr double kMargin = 1.01;
  const auto cycles = [](const Series& series) {
    std::vector<double> each;
    each.reserve(series.timed.size());
    for (const Sample& sample : series.timed) each.push_back(sample.ns * sample.clock_mhz);
    return median(std::move(each));
  };
  return kMargin * median(one.times()) < median(other.times()) && kMargin * cycles(one) <= cycles(other);
}

bool shows_slowing(const Observations& with_events, const Observations& recorded) {
  for (size_t i = 0; i < recorded.series.size(); ++i) {
    if (could_be_slowed(recorded.series[i]) && is_clearly_faster(with_events.series[i], recorded.series[i]))
      return true;
  }
  return false;
}

// Events see no kernels, so each sample gets the recorded ones, with their times in proportion.
Observations sample_unrecorded(Rig& rig, const Plan& plan, const Observations& recorded) {
  Observations seen = sample(rig, plan);
  for (size_t i = 0; i < seen.series.size(); ++i) {
    const Sample& known = recorded.series[i].timed.back();
    for (std::vector<Sample>* phase : {&seen.series[i].warmup, &seen.series[i].timed}) {
      for (Sample& each : *phase) {
        each.kernels = known.kernels;
        for (KernelUse& use : each.kernels)
          use.total_ns = static_cast<int64_t>(static_cast<double>(use.total_ns) * each.ns / std::max(known.ns, 1.0));
      }
    }
  }
  return seen;
}

void keep_as_checks(Observations unused, Observations& seen) {
  seen.elapsed_ns += unused.elapsed_ns;
  for (size_t i = 0; i < seen.series.size(); ++i) {
    for (std::vector<Sample>* phase : {&unused.series[i].warmup, &unused.series[i].timed, &unused.series[i].checks})
      std::ranges::move(*phase, std::back_inserter(seen.series[i].checks));
  }
}

}  // namespace

TimerFacts retime_if_recording_slows(Rig& rig, const Plan& plan, Observations& seen) {
  TimerFacts timer = rig.timer();
  if (std::ranges::none_of(seen.series, could_be_slowed) || !rig.set_recording(false)) return timer;
  Plan glance = plan;
  glance.limits = {.iterations = std::clamp<int64_t>(std::ssize(seen.series[0].timed) / 10, 3, 9),
                   .warmup_iterations = 1};
  Observations unused = sample_unrecorded(rig, glance, seen);
  const bool is_suspect = shows_slowing(unused, seen);
  keep_as_checks(std::move(unused), seen);
  if (is_suspect) {
    // All candidates, so that a sweep's rows stay comparable.
    Observations other = sample_unrecorded(rig, plan, seen);
    if (shows_slowing(other, seen)) {
      std::swap(other, seen);
      timer = rig.timer();
      timer.fallback_reason = seen.series.size() > 1 ? "CUPTI's recording slows some of this sweep's kernels"
                                                     : "CUPTI's recording slows this work";
    }
    keep_as_checks(std::move(other), seen);
  }
  rig.set_recording(true);
  return timer;
}

}  // namespace wg::measure
