#pragma once

#include <vector>

#include "measure/sampler.hpp"
#include "model/kernel.hpp"
#include "model/result.hpp"

namespace wg::measure {

// One candidate's figures from one process.
struct Measurement {
  Experiment experiment;
  Time time;
  Trust trust;
  std::optional<Power> power;
  std::vector<KernelSummary> kernels;
  // With the roles "warm-up" and "timed", and no library yet.
  std::vector<KernelLaunches> launches;

  // Moves the figures into a result's row.
  void store_in(Benchmark& row) &&;
};

// Samples the rig's candidates, and evaluates them.
std::vector<Measurement> measure(Rig& rig, const Plan& plan);
// All of that but the sampling: checks the timer, and measures write-backs.
std::vector<Measurement> conclude(Rig& rig, const Plan& plan, Observations seen);

// The one way in which samples become figures, wherever they were taken. Gives a measurement for each series.
std::vector<Measurement> evaluate(const Observations& seen, const Plan& plan, const TimerFacts& timer);

// For a row that has its GPU time. `wall_ns` is what an execution took the host while CUPTI did not record.
void add_wall_time(Benchmark& row, double wall_ns);

}  // namespace wg::measure
