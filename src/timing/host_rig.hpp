#pragma once

#include <optional>
#include <vector>

#include "measure/rig.hpp"
#include "timing/cpu_load.hpp"
#include "timing/work.hpp"

namespace wg::timing {

// Times work by the host's clock, from its launch until it has finished.
class HostRig : public measure::Rig {
 public:
  // `overhead_ns` is what work that does nothing would take.
  HostRig(std::vector<Work> candidates, double overhead_ns)
      : candidates_(std::move(candidates)), overhead_ns_(overhead_ns) {}

  size_t candidates() const override { return candidates_.size(); }
  measure::TimerFacts timer() const override { return {.timer = Timer::kWall, .overhead_ns = overhead_ns_}; }
  int64_t now_ns() override;
  void rest(int64_t duration_ns) override;
  measure::Sample take(size_t candidate, int64_t executions, bool gated) override;
  void timing_begins() override { watch_.emplace(); }

  // Since the timing began.
  CpuLoad load() const { return watch_.value().finish(); }

  // Of every sample, as now_ns() counts.
  const std::vector<int64_t>& starts_ns() const { return starts_ns_; }

 private:
  std::vector<Work> candidates_;
  double overhead_ns_;
  std::vector<int64_t> starts_ns_;
  std::optional<CpuLoadWatch> watch_;
};

// Times work on a GPU by the host's clock, in a plain loop.
class LoopRig : public measure::Rig {
 public:
  LoopRig(std::vector<Work> candidates, std::function<void()> wait_for_devices)
      : candidates_(std::move(candidates)), wait_for_devices_(std::move(wait_for_devices)) {}

  size_t candidates() const override { return candidates_.size(); }
  measure::TimerFacts timer() const override { return {.timer = Timer::kWall}; }
  int64_t now_ns() override;
  void rest(int64_t duration_ns) override;
  measure::Sample take(size_t candidate, int64_t executions, bool gated) override;

 private:
  std::vector<Work> candidates_;
  std::function<void()> wait_for_devices_;
};

}  // namespace wg::timing
