#pragma once

#include <functional>
#include <vector>

#include "measure/engine.hpp"
#include "model/comparison.hpp"

// Races on a rig. race.hpp has the policy.
namespace wg::measure {

struct RaceResult {
  size_t winner = 0;
  // For each candidate. The winner and those that tie with it have place 1.
  std::vector<int> places;
  // Rough, and of the time that was judged.
  std::vector<Measurement> measurements;
};

// Finds the candidate to use, as quickly as it can. Each must have run before. A loop needs a rig whose samples are
// loops. Events are too noisy to part short kernels that are close, so for those it calls `start_recording`, if that is
// given, which says whether the rig now has CUPTI.
RaceResult find_winner(Rig& rig, const Plan& plan, Metric metric, const std::function<bool()>& start_recording = {});

// As measure(), but only those that may be the fastest are timed in full. The others get the cause `lost_race`.
std::vector<Measurement> measure_by_race(Rig& rig, const Plan& plan);

}  // namespace wg::measure
