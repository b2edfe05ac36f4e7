#include "measure/pacer.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/units.hpp"

namespace wg::measure {

Pacer::Pacer(Rig& rig, const SamplingPolicy& policy, std::function<void()> when_rested)
    : rig_(rig),
      policy_(policy),
      when_rested_(std::move(when_rested)),
      duty_(policy.duty),
      batch_(rig.candidates(), 1) {}

std::vector<Series> Pacer::empty_series() const {
  const TimerFacts timer = rig_.timer();
  std::vector<Series> all;
  all.reserve(batch_.size());
  for (size_t i = 0; i < batch_.size(); ++i) {
    all.push_back(
        {.gated = timer.can_gate && policy_.batch_ns == 0 && !rig_.waits_for_device(i), .step_ns = timer.step_ns});
  }
  return all;
}

void Pacer::shuffle(std::span<size_t> order) {
  for (size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random_.below(i)]);
}

Sample Pacer::take(size_t candidate, Series& series, bool may_gate) {
  constexpr int kMostFaultsInARow = 10;
  constexpr int64_t kMostInBatch = 5'000;
  // A card forgets any load in about half a second.
  constexpr int64_t kLongestRestNs = kSecond;
  for (int faults = 0; faults < kMostFaultsInARow; ++faults) {
    rig_.rest(rested_at_ns_ - rig_.now_ns());
    if (when_rested_) when_rested_();
    const int64_t began_ns = rig_.now_ns();
    Sample sample = rig_.take(candidate, batch_[candidate], series.gated && may_gate);
    const auto cycle_ns = static_cast<int64_t>(sample.load_ns * static_cast<double>(sample.executions) / duty_);
    if (policy_.duty < 1) rested_at_ns_ = std::min(began_ns + cycle_ns, rig_.now_ns() + kLongestRestNs);
    const double fitting = static_cast<double>(policy_.batch_ns) / std::max(sample.wall_ns, 1.0);
    batch_[candidate] = std::clamp<int64_t>(std::llround(fitting), 1, kMostInBatch);
    if (sample.fault == Fault::kNone) return sample;
    ++(sample.fault == Fault::kGateTimeout ? series.gate_timeouts : series.lost_samples);
    if (sample.fault == Fault::kGateTimeout) series.gated = false;
  }
  throw Error("CUPTI keeps losing records of this work, so its device time is unknown",
              "Run 'warpgauge doctor' to check that CUPTI suits the driver.");
}

void Pacer::halve_duty() {
  constexpr double kLowestDuty = 0.025;
  duty_ = std::max(kLowestDuty, duty_ / 2);
}

void Pacer::level_batches(int64_t most) { std::ranges::fill(batch_, std::min(most, std::ranges::min(batch_))); }

}  // namespace wg::measure
