#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "measure/sampler.hpp"

namespace wg::measure {

// Takes single samples at a policy's pace: in its batches, with its rests, and again if one says nothing.
class Pacer {
 public:
  // `when_rested` may be empty.
  Pacer(Rig& rig, const SamplingPolicy& policy, std::function<void()> when_rested = {});

  // One for each candidate, with no samples yet.
  std::vector<Series> empty_series() const;
  // So that drift and a forerunner's traces hit all candidates alike.
  void shuffle(std::span<size_t> order);

  // Counts what it drops in `series`. Throws Error if no sample is usable.
  Sample take(size_t candidate, Series& series, bool may_gate);

  void halve_duty();
  // Gives all candidates the smallest of their batches, or `most` if that is less.
  void level_batches(int64_t most);

 private:
  Rig& rig_;
  const SamplingPolicy& policy_;
  std::function<void()> when_rested_;
  double duty_;
  std::vector<int64_t> batch_;
  Random random_{1};
  int64_t rested_at_ns_ = 0;
};

}  // namespace wg::measure
